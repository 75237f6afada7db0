/* Crashes for the reasons that a diagnosis tells apart, beyond those of victim.c. x86-64 Linux.
 *
 *   causes NAME [DEPTH] */
#include <assert.h>
#include <dlfcn.h>
#include <fenv.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noipa)) static
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static volatile int sink, zero, minus_one = -1, length = 64;
static int *volatile null_pointer;
static int depth;

FRAME void null_read(void)
{
    sink = null_pointer[6]; /* the faulting line */
}

FRAME void null_far(void)
{
    null_pointer[100000] = 1;
}

FRAME void null_in_libc(void)
{
    sink = (int)strlen((const char *)null_pointer);
}

FRAME void unmapped(void)
{
    *(int *volatile)0x41414141000 = 1;
}

FRAME void read_only(void)
{
    static const char text[] = "constant";
    char *volatile pointer = (char *)text;
    *pointer = 'C';
}

FRAME void guard_page(void)
{
    sink = *(int *)mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

FRAME void call_data(void)
{
    ((void (*)(void))malloc(16))();
    NO_TAIL_CALL();
}

FRAME void non_canonical(void)
{
    int *volatile pointer = (int *)0xdeadbeefdeadbee0;
    sink = pointer[2];
}

FRAME void non_canonical_rbp(void)
{
    __asm__ volatile("mov %0, %%rbp; mov 8(%%rbp), %%eax" ::"r"(0xdeadbeefdeadbee0) : "rax");
}

FRAME void non_canonical_call(void)
{
    void (*volatile function)(void) = (void (*)(void))0xdeadbeefdeadbee0;
    function();
    NO_TAIL_CALL();
}

FRAME void misaligned(void)
{
    __asm__ volatile("movaps 1(%%rsp), %%xmm0" ::: "xmm0");
}

FRAME void privileged(void)
{
    __asm__ volatile("hlt");
}

FRAME void unexplained(void)
{
    __asm__ volatile("int $0x42");
}

FRAME void bad_opcode(void)
{
    __asm__ volatile(".byte 0x06");
}

FRAME int divide(int dividend, int divisor)
{
    return dividend / divisor;
}

FRAME void division_overflow(void)
{
    sink = divide(INT_MIN, minus_one);
}

FRAME void float_division(void)
{
    feenableexcept(FE_DIVBYZERO);
    sink = (int)(1.0 / zero);
}

FRAME void float_invalid(void)
{
    feenableexcept(FE_INVALID);
    sink = (int)(0.0 / zero);
}

FRAME void fill(char *buffer)
{
    memset(buffer, 'A', (size_t)length);
}

__attribute__((stack_protect)) FRAME void canary(void)
{
    char buffer[16];
    fill(buffer);
}

FRAME void smashed_return(void)
{
    char buffer[16];
    fill(buffer);
    NO_TAIL_CALL();
}

FRAME void wild_return(void)
{
    __asm__ volatile("push $0; push %0; ret" ::"r"(0x41414141000));
}

FRAME void fortified(void)
{
    static char buffer[16];
    __builtin___memset_chk(buffer, 0, (size_t)length, sizeof buffer);
    fill(buffer);
}

FRAME void invalid_free(void)
{
    char *volatile block = calloc(1, 64);
    free(block + 16);
    NO_TAIL_CALL();
}

FRAME void two_asserts(void)
{
    assert(depth != 1);
    assert(depth != 2);
}

FRAME void seccomp(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getpriority, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter});
    syscall(SYS_getpriority, 0, 0);
    NO_TAIL_CALL();
}

FRAME void wait_for_signal(void)
{
    puts("ready");
    fflush(stdout);
    pause();
    NO_TAIL_CALL();
}

FRAME void ping(void);

FRAME void leaf(void)
{
    volatile char locals[200];
    locals[0] = 0;
}

FRAME void pong(void)
{
    leaf();
    ping();
    NO_TAIL_CALL();
}

FRAME void pang(void)
{
    pong();
    NO_TAIL_CALL();
}

FRAME void ping(void)
{
    pang();
    NO_TAIL_CALL();
}

/* DEPTH moves the point of the cycle at which the stack runs out. */
FRAME void cycle(void)
{
    fill(__builtin_alloca(64 + 16 * (size_t)depth));
    ping();
    NO_TAIL_CALL();
}

FRAME void huge_frame(void)
{
    char buffer[64 << 20];
    fill(buffer);
    NO_TAIL_CALL();
}

/* Two stacks in one mapping, with a guard region below the second. Exits with 77 before Linux 6.13.
 */
FRAME char *map_guarded_stack(size_t size)
{
    enum { GUARD_INSTALL = 102 };
    char *pool = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (madvise(pool + size, 4096, GUARD_INSTALL) != 0)
        exit(77);
    return pool + size;
}

FRAME void guard_region(void)
{
    sink = *(int *)map_guarded_stack(65536);
}

FRAME void guard_region_overflow(void)
{
    static ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = map_guarded_stack(65536), .ss_size = 65536};
    makecontext(&fiber, cycle, 0);
    setcontext(&fiber);
}

/* Loads and unloads ./libgone.so DEPTH more times first. */
FRAME void *unloaded_symbol(const char *name)
{
    void *symbol = NULL;
    for (int i = 0; i <= depth; i++) {
        void *library = dlopen("./libgone.so", RTLD_NOW);
        symbol = dlsym(library, name);
        dlclose(library);
    }
    return symbol;
}

FRAME void unloaded_call(void)
{
    ((void (*)(void))unloaded_symbol("function"))();
    NO_TAIL_CALL();
}

FRAME void unloaded_data(void)
{
    sink = *(int *)unloaded_symbol("variable");
}

/* Few machines have shadow stacks, so this sends the signal that the kernel would. */
FRAME void shadow_stack(void)
{
    siginfo_t info = {.si_signo = SIGSEGV, .si_code = 10};
    syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), SIGSEGV, &info);
    NO_TAIL_CALL();
}

FRAME void hostile_text(void)
{
    pthread_setname_np(pthread_self(), "\033[2J\xff\xc2\x9b\n\x7f\xc3\xa9");
    __assert_fail("\033]0;title\a \xe2\x80\xaeturned\xe2\x80\xac \xc3", "file", 1, "function");
}

#define CAUSE(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } causes[] = {
        CAUSE(null_read),
        CAUSE(null_far),
        CAUSE(null_in_libc),
        CAUSE(unmapped),
        CAUSE(read_only),
        CAUSE(guard_page),
        CAUSE(call_data),
        CAUSE(non_canonical),
        CAUSE(non_canonical_rbp),
        CAUSE(non_canonical_call),
        CAUSE(misaligned),
        CAUSE(privileged),
        CAUSE(unexplained),
        CAUSE(bad_opcode),
        CAUSE(division_overflow),
        CAUSE(float_division),
        CAUSE(float_invalid),
        CAUSE(canary),
        CAUSE(smashed_return),
        CAUSE(wild_return),
        CAUSE(fortified),
        CAUSE(invalid_free),
        CAUSE(two_asserts),
        CAUSE(seccomp),
        CAUSE(wait_for_signal),
        CAUSE(cycle),
        CAUSE(huge_frame),
        CAUSE(hostile_text),
        CAUSE(shadow_stack),
        CAUSE(guard_region),
        CAUSE(guard_region_overflow),
        CAUSE(unloaded_call),
        CAUSE(unloaded_data),
    };
    depth = argc > 2 ? atoi(argv[2]) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof causes / sizeof *causes; i++) {
        if (strcmp(argv[1], causes[i].name) == 0)
            causes[i].run();
    }
    return 2;
}
