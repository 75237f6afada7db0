#include "base/macros.h"
#include "handler/arch/common.h"

#include <cpuid.h>
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

enum { TRAP_OPCODE = 6, TRAP_PROTECTION = 13, TRAP_PAGE = 14 };
enum { PAGE_WAS_PRESENT = 1, PAGE_WRITE = 2, PAGE_FETCH = 16 };

const struct cpu *const native_cpu = &cpu_x86_64;

void native_read_context(const ucontext_t *context, struct registers *registers)
{
    static const uint8_t slots[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                    REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                    REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP, REG_EFL};
    registers->known = 0;
    for (unsigned i = 0; i < COUNT(slots); i++)
        registers_set(registers, i, (uint64_t)context->uc_mcontext.gregs[slots[i]]);
}

/* value[N] lies at 8 + 8 * N. */
FUNCTION(native_current_registers, "movq $0x1f0c8, (%rdi)\n"
                                   "movq %rbx, 32(%rdi)\n"
                                   "movq %rbp, 56(%rdi)\n"
                                   "leaq 8(%rsp), %rax\n"
                                   "movq %rax, 64(%rdi)\n"
                                   "movq %r12, 104(%rdi)\n"
                                   "movq %r13, 112(%rdi)\n"
                                   "movq %r14, 120(%rdi)\n"
                                   "movq %r15, 128(%rdi)\n"
                                   "movq (%rsp), %rax\n"
                                   "movq %rax, 136(%rdi)\n"
                                   "ret\n");

FUNCTION(native_call_on_stack, "pushq %rbp\n"
                               ".cfi_adjust_cfa_offset 8\n"
                               ".cfi_rel_offset %rbp, 0\n"
                               "movq %rsp, %rbp\n"
                               ".cfi_def_cfa_register %rbp\n"
                               "movq %rdx, %rsp\n"
                               "movq %rdi, %rax\n"
                               "movq %rsi, %rdi\n"
                               "call *%rax\n"
                               "leave\n"
                               ".cfi_def_cfa %rsp, 8\n"
                               "ret\n");

FUNCTION(native_syscall, "movq %rdi, %rax\n"
                         "movq %rsi, %rdi\n"
                         "movq %rdx, %rsi\n"
                         "movq %rcx, %rdx\n"
                         "movq %r8, %r10\n"
                         "syscall\n"
                         "ret\n");

/* With a shadow stack, the return addresses of our own frames must go from there too. Without one,
 * rdssp does nothing. */
FUNCTION(native_enter_handler, "1: xorl %eax, %eax\n"
                               "rdsspq %rax\n"
                               "testq %rax, %rax\n"
                               "jz 2f\n"
                               "cmpq (%rax), %rcx\n"
                               "je 2f\n"
                               "movl $1, %eax\n"
                               "incsspq %rax\n"
                               "jmp 1b\n"
                               "2: movq %rdx, %rsp\n"
                               "xorl %ebp, %ebp\n"
                               "xchgq %rdi, %rsi\n"
                               "jmp *%rsi\n");

char *native_signal_frame(siginfo_t *info, ucontext_t *context, const void *return_address)
{
    /* The kernel's ucontext has 8 bytes of mask, and the siginfo follows it. */
    bool is_whole = (char *)info == (char *)&context->uc_sigmask + sizeof(uint64_t);
    void **frame = (void **)context - 1;
    return is_whole && *frame == return_address ? (char *)frame : NULL;
}

void native_move_context(ucontext_t *context, uintptr_t distance)
{
    if (context->uc_mcontext.fpregs)
        context->uc_mcontext.fpregs = (void *)((uintptr_t)context->uc_mcontext.fpregs + distance);
}

/* Code finds the thread's block through its first word, which lies in the way of an overflow of
 * the thread's stack. glibc keeps another copy in the third. */
void native_repair_thread_pointer(void)
{
    enum { GET_FS = 0x1003, USER_ADDRESS_BITS = 57 };
    uintptr_t first, second, base = 0;
    __asm__ volatile("movq %%fs:0, %0" : "=r"(first));
#ifdef __GLIBC__
    __asm__ volatile("movq %%fs:16, %0" : "=r"(second));
#else
    second = first;
#endif
    if (first == second && first != 0 && first % sizeof first == 0 && !(first >> USER_ADDRESS_BITS))
        return;
    if (native_syscall(SYS_arch_prctl, GET_FS, (long)&base, 0, 0) != 0 || base == 0)
        return;
    __asm__ volatile("movq %0, %%fs:0" ::"r"(base) : "memory");
#ifdef __GLIBC__
    __asm__ volatile("movq %0, %%fs:16" ::"r"(base) : "memory");
#endif
}

enum report_access native_fault_access(const ucontext_t *context, const siginfo_t *info)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    if (saved[REG_TRAPNO] != TRAP_PAGE || info->si_code == SI_KERNEL)
        return ACCESS_UNKNOWN;
    return saved[REG_ERR] & PAGE_FETCH   ? ACCESS_EXECUTE
           : saved[REG_ERR] & PAGE_WRITE ? ACCESS_WRITE
                                         : ACCESS_READ;
}

bool native_describe_fault(const ucontext_t *context, siginfo_t *info)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    int number = info->si_signo;
    greg_t address = saved[REG_RIP];
    if (saved[REG_TRAPNO] == TRAP_PAGE && (number == SIGSEGV || number == SIGBUS)) {
        address = saved[REG_CR2];
        info->si_code = number == SIGBUS                    ? BUS_ADRERR
                        : saved[REG_ERR] & PAGE_WAS_PRESENT ? SEGV_ACCERR
                                                            : SEGV_MAPERR;
    } else if (saved[REG_TRAPNO] == TRAP_PROTECTION && number == SIGSEGV) {
        address = 0;
        info->si_code = SI_KERNEL;
    } else if (saved[REG_TRAPNO] == TRAP_OPCODE && number == SIGILL) {
        info->si_code = ILL_ILLOPN;
    } else {
        return false; /* a division's trap number, 0, is also that of no trap */
    }
    info->si_addr = (void *)address;
    return true;
}

void native_fail_syscall(ucontext_t *context)
{
    context->uc_mcontext.gregs[REG_RAX] = -ENOSYS;
}

FUNCTION(clear_sse, ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
                    "pxor %xmm\\n, %xmm\\n\n"
                    ".endr\n"
                    "ret\n");
FUNCTION(clear_avx, "vzeroall\n"
                    "ret\n");
FUNCTION(clear_avx512, ".irp n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31\n"
                       "vpxord %zmm\\n, %zmm\\n, %zmm\\n\n"
                       ".endr\n"
                       "ret\n");
__attribute__((visibility("hidden"))) void clear_sse(void), clear_avx(void), clear_avx512(void);

void native_clear_vector_registers(void)
{
    enum { STATE_AVX = 0x6, STATE_AVX512 = 0xe0 };
    unsigned enabled = 0, features, unused[3];
    __cpuid(1, unused[0], unused[1], features, unused[2]);
    if (features & bit_OSXSAVE)
        __asm__ volatile("xgetbv" : "=a"(enabled), "=d"(unused[0]) : "c"(0));
    if ((enabled & STATE_AVX512) == STATE_AVX512)
        clear_avx512();
    if ((enabled & STATE_AVX) == STATE_AVX)
        clear_avx();
    else
        clear_sse();
}

void native_cpu_model(struct text *model)
{
    unsigned brand[13] = {0};
    for (unsigned i = 0; i < 3; i++)
        __cpuid(0x80000002 + i, brand[4 * i], brand[4 * i + 1], brand[4 * i + 2], brand[4 * i + 3]);
    const char *name = (const char *)brand + strspn((const char *)brand, " ");
    size_t length = strlen(name);
    while (length > 0 && name[length - 1] == ' ')
        length--;
    text_append(model, name, length);
}
