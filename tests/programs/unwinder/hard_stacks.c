/* Stacks that are hard to walk without CFI. Each scenario faults with the stack
 * fault <- ... <- its own function <- run <- main. */
#include <alloca.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, used))
#define USE(value) __asm__ volatile("" ::"r"(value) : "memory")

static int *volatile null_pointer;
static volatile int number = 5;

FRAME void fault(void)
{
    *null_pointer = 1;
}

/* Fills the stack below its caller with return addresses, of direct and of indirect calls. */
FRAME void litter(int depth)
{
    void (*volatile self)(int) = litter;
    if (depth % 2 == 1)
        litter(depth - 1);
    else if (depth > 0)
        self(depth - 1);
    USE(depth);
}

FRAME void large_frame(void)
{
    char buffer[300 * 1024];
    USE(buffer);
    fault();
    USE(buffer);
}

FRAME void dynamic_frame(void)
{
    char *buffer = alloca((size_t)number * 1000);
    USE(buffer);
    fault();
    USE(buffer);
}

FRAME void aligned_frame(void)
{
    _Alignas(256) char buffer[512];
    char *more = alloca((size_t)number * 100);
    USE(buffer);
    USE(more);
    fault();
    USE(buffer);
}

FRAME void tail_target(int unused)
{
    fault();
    USE(unused);
}

FRAME void tail_caller(void)
{
    tail_target(number);
}

FRAME void tail_call(void)
{
    tail_caller();
    USE(0);
}

FRAME _Noreturn void endless(void)
{
    char buffer[200];
    for (;;) {
        USE(buffer);
        fault();
    }
}

FRAME void never_returns(void)
{
    endless();
}

FRAME int compare(const void *a, const void *b)
{
    fault();
    return *(const int *)a - *(const int *)b;
}

FRAME void library_callback(void)
{
    int items[4] = {0};
    qsort(items, 4, sizeof *items, compare);
    USE(items);
}

FRAME void library_fault(void)
{
    USE(strlen((const char *)null_pointer));
}

#define ASM_FUNCTION(name, body)                                                                   \
    void name(void);                                                                               \
    __asm__(".text\n.type " #name ", @function\n" #name ":\n" body "\n.size " #name ", . "         \
            "- " #name)

ASM_FUNCTION(wild_frame_pointer, "push %rbp; mov $0x41414140, %ebp; call fault; pop %rbp; ret");

/* Its CFI leaves out the frame, and so finds a zero for the return address. */
ASM_FUNCTION(wrong_cfi, ".cfi_startproc; push $0; call fault; pop %rax; ret; .cfi_endproc");

ASM_FUNCTION(false_end, ".cfi_startproc; .cfi_undefined %rip; push %rax; call fault; pop %rax; ret;"
                        " .cfi_endproc");

ASM_FUNCTION(pushed_return,
             "push %rbx; lea 1f(%rip), %rax; push %rax; jmp fault; 1: pop %rbx; ret");

FRAME void redirected(void)
{
    ((void (*volatile *)(int))__builtin_frame_address(0))[1] = litter;
    fault();
    USE(0);
}

FRAME void return_to_function(void)
{
    redirected();
    USE(0);
}

/* When this file is built as a library, the loader calls it. */
__attribute__((constructor)) static void before_main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "before_main") == 0)
        fault();
    USE(argc);
}

/* Generated code that calls generated code, which calls its argument. */
FRAME void generated_code(void)
{
    static const char code[] = "\x48\x83\xec\x78\xe8\x05\0\0\0\x48\x83\xc4\x78\xc3"
                               "\x53\x48\x83\xec\x70\xff\xd7\x48\x83\xc4\x70\x5b\xc3";
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    litter(100);
    ((void (*)(void (*)(void)))page)(fault);
    USE(page);
}

FRAME void coroutine(void)
{
    static char stack[64 * 1024];
    static ucontext_t from, to;
    getcontext(&to);
    to.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&to, tail_call, 0);
    swapcontext(&from, &to);
}

FRAME void wiped_heap(void)
{
    void *volatile block = malloc(1);
    size_t size = mallinfo2().arena;
    char *start = (char *)sbrk(0) - size;
    memset(start, 'x', size);
    fault();
    USE(start);
    free(block);
}

FRAME void run(void (*scenario)(void))
{
    litter(400);
    scenario();
    USE(scenario);
}

int main(int argc, char **argv)
{
#define SCENARIO(name)                                                                             \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        SCENARIO(large_frame),   SCENARIO(dynamic_frame),      SCENARIO(aligned_frame),
        SCENARIO(tail_call),     SCENARIO(never_returns),      SCENARIO(library_callback),
        SCENARIO(library_fault), SCENARIO(wild_frame_pointer), SCENARIO(wrong_cfi),
        SCENARIO(false_end),     SCENARIO(coroutine),          SCENARIO(generated_code),
        SCENARIO(pushed_return), SCENARIO(return_to_function), SCENARIO(wiped_heap),
    };
    for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(argv[1], scenarios[i].name) == 0)
            run(scenarios[i].run);
    return 2;
}
