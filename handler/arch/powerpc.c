/* PowerPC's three ABIs: 32 bits, and 64 bits with function descriptors (ELFv1) or without. */
#if defined(_CALL_ELF) && _CALL_ELF == 1
#define FUNCTION_LABEL(name)                                                                       \
    ".section .opd, \"aw\"\n.balign 8\n" #name ": .quad .L" #name ", .TOC.@tocbase, 0\n.text\n"
#define CALL_R3 "ld 12, 0(3)\n ld 2, 8(3)\n"
#else
#define CALL_R3 "mr 12, 3\n"
#endif

#include "base/bytes.h"
#include "handler/arch/common.h"

#include <errno.h>
#include <sys/auxv.h>

#ifdef __powerpc64__
#define SAVED(context) ((context)->uc_mcontext.gp_regs)
#define NATIVE_CPU (HOST_BIG_ENDIAN ? &cpu_ppc64 : &cpu_ppc64le)
#define LOAD "ld "
#define STORE "std "
#define STORE_AND_UPDATE "stdu "
#define LINK_SLOT "16"
#define STORE_VALUE(reg, at) "std " reg ", " at "(3)\n"
#else
#define SAVED(context) ((context)->uc_mcontext.uc_regs->gregs)
#define NATIVE_CPU (&cpu_ppc)
#define LOAD "lwz "
#define STORE "stw "
#define STORE_AND_UPDATE "stwu "
#define LINK_SLOT "4"
#define STORE_VALUE(reg, at) "li 5, 0\n stw 5, " at "(3)\n stw " reg ", 4 + " at "(3)\n"
#endif

enum { SLOT_SP = 1, SLOT_R3 = 3, SLOT_PC = 32, SLOT_CR = 38, SLOT_TRAP = 40, SLOT_DAR, SLOT_DSISR };
enum { TRAP_DATA = 0x300, TRAP_DATA_SEGMENT = 0x380, TRAP_SCV = 0x3000, TRAP_FLAGS = 0x1f };
enum { DSISR_STORE = 0x02000000, DSISR_PROTECTION = 0x08000000, CR0_ERROR = 0x10000000 };

const struct cpu *const native_cpu = NATIVE_CPU;

void native_read_context(const ucontext_t *context, struct registers *registers)
{
    read_core_layout(SAVED(context), registers);
}

/* r1, r14 to r31, and the pc. */
#if HOST_BIG_ENDIAN
#define STORE_KNOWN "li 4, 1\n stw 4, 0(3)\n li 4, -0x3ffe\n stw 4, 4(3)\n"
#else
#define STORE_KNOWN "li 4, 1\n stw 4, 4(3)\n li 4, -0x3ffe\n stw 4, 0(3)\n"
#endif

/* clang-format off */
/* value[N] lies at 8 + 8 * N. */
FUNCTION(native_current_registers,
         STORE_KNOWN
         ".irp n, 1, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31\n"
         STORE_VALUE("\\n", "8 + 8 * \\n")
         ".endr\n"
         "mflr 4\n"
         STORE_VALUE("4", "264")
         "blr\n");

FUNCTION(native_syscall,
         "mr 0, 3\n"
         "mr 3, 4\n"
         "mr 4, 5\n"
         "mr 5, 6\n"
         "mr 6, 7\n"
         "sc\n"
         "bnslr\n" /* a failure sets the summary overflow bit */
         "neg 3, 3\n"
         "blr\n");

/* The new frame is large enough for each ABI. Its back chain leads to the old stack, and its last
 * word keeps r2, which a function in another module changes. */
FUNCTION(native_call_on_stack,
         "mflr 0\n"
         STORE "0, " LINK_SLOT "(1)\n"
         ".cfi_offset 65, " LINK_SLOT "\n"
         STORE_AND_UPDATE "1, -128(5)\n"
         "mr 1, 5\n"
         ".cfi_escape 0x0f, 3, 0x71, 0, 0x06\n" /* the CFA is the word at r1 */
         STORE "2, 120(1)\n"
         CALL_R3
         "mtctr 12\n"
         "mr 3, 4\n"
         "bctrl\n"
         LOAD "2, 120(1)\n"
         LOAD "1, 0(1)\n"
         ".cfi_def_cfa 1, 0\n"
         LOAD "0, " LINK_SLOT "(1)\n"
         "mtlr 0\n"
         "blr\n");

FUNCTION(native_enter_handler,
         "mr 1, 5\n"
         "mtlr 6\n"
         CALL_R3
         "mtctr 12\n"
         "mr 3, 4\n"
         "bctr\n");
/* clang-format on */

/* The kernel leaves room under its frame for what a callee saves in its caller's. */
char *native_signal_frame(siginfo_t *info, ucontext_t *context, const void *return_address)
{
    enum { POP_ROOM_64 = 0x38210080, LOAD_SIGRETURN_NUMBER = 0x380000ac };
    uint32_t instruction = *(const uint32_t *)return_address;
    if (sizeof(long) == 8 && instruction == POP_ROOM_64)
        return (char *)context - 128;
    if (instruction != LOAD_SIGRETURN_NUMBER)
        return NULL;
    if (sizeof(long) == 4)
        return (char *)info - 80;
    /* With 64 bits, that is qemu-user's way. Its older versions leave 16 bytes more, and then this
     * word is the return address that the handler has saved, not the back chain. */
    char *frame = (char *)context - 128;
    return *(const unsigned long *)frame == SAVED(context)[SLOT_SP] ? frame : frame - 16;
}

#define MOVE(pointer) ((pointer) = (pointer) ? (void *)((uintptr_t)(pointer) + distance) : NULL)

void native_move_context(ucontext_t *context, uintptr_t distance)
{
#ifdef __powerpc64__
    MOVE(context->uc_mcontext.regs);
    MOVE(context->uc_mcontext.v_regs);
#else
    MOVE(context->uc_mcontext.uc_regs);
#endif
}

/* A register holds it. */
void native_repair_thread_pointer(void) {}

static unsigned long trap_of(const ucontext_t *context)
{
    return SAVED(context)[SLOT_TRAP] & ~(unsigned long)TRAP_FLAGS;
}

enum report_access native_fault_access(const ucontext_t *context, const siginfo_t *info)
{
    const unsigned long *saved = SAVED(context);
    if (trap_of(context) == TRAP_DATA && saved[SLOT_DAR] == (uintptr_t)info->si_addr)
        return saved[SLOT_DSISR] & DSISR_STORE ? ACCESS_WRITE : ACCESS_READ;
    return saved[SLOT_PC] == (uintptr_t)info->si_addr ? ACCESS_EXECUTE : ACCESS_UNKNOWN;
}

bool native_describe_fault(const ucontext_t *context, siginfo_t *info)
{
    const unsigned long *saved = SAVED(context);
    unsigned long trap = trap_of(context);
    if ((trap != TRAP_DATA && trap != TRAP_DATA_SEGMENT) ||
        (info->si_signo != SIGSEGV && info->si_signo != SIGBUS))
        return false;
    bool is_forbidden = trap == TRAP_DATA && (saved[SLOT_DSISR] & DSISR_PROTECTION);
    info->si_code = info->si_signo == SIGBUS ? BUS_ADRERR
                    : is_forbidden           ? SEGV_ACCERR
                                             : SEGV_MAPERR;
    info->si_addr = (void *)saved[SLOT_DAR];
    return true;
}

/* scv returns a negative number, and sc a positive one with a flag. */
void native_fail_syscall(ucontext_t *context)
{
    unsigned long *saved = SAVED(context);
    if (trap_of(context) == TRAP_SCV) {
        saved[SLOT_R3] = (unsigned long)-ENOSYS;
    } else {
        saved[SLOT_R3] = ENOSYS;
        saved[SLOT_CR] |= CR0_ERROR;
    }
}

FUNCTION(clear_vsx, ".machine push\n"
                    ".machine power7\n"
                    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 32, 33, 34, 35, 36, 37, "
                    "38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51\n"
                    "xxlxor \\n, \\n, \\n\n"
                    ".endr\n"
                    ".machine pop\n"
                    "blr\n");
__attribute__((visibility("hidden"))) void clear_vsx(void);

/* The C library uses vectors for strings only where the CPU has VSX. */
void native_clear_vector_registers(void)
{
    if (getauxval(AT_HWCAP) & PPC_FEATURE_HAS_VSX)
        clear_vsx();
}

void native_cpu_model(struct text *model)
{
    const char *platform = (const char *)getauxval(AT_PLATFORM);
    if (platform)
        text_append_string(model, platform);
}
