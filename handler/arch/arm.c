/* The functions in assembly are A32 code, whichever instruction set the rest is compiled to. */
#define FUNCTION_LABEL(name) ".syntax unified\n.arm\n" #name ":\n"
#include "handler/arch/common.h"

#include "handler/emulator.h"
#include "unwinder/arch/arm.h"

#include <errno.h>
#include <sys/auxv.h>

/* The trap of a memory fault, and the bits of its status. A 64-bit kernel gives only the first. */
enum { TRAP_ABORT = 14, STATUS_WRITE = 1 << 11, STATUS_KIND = 0x40c, STATUS_PERMISSION = 0x00c };

const struct cpu *const native_cpu = &cpu_arm;

void native_read_context(const ucontext_t *context, struct registers *registers)
{
    read_core_layout((const char *)&context->uc_mcontext + offsetof(mcontext_t, arm_r0), registers);
}

/* value[N] has 64 bits and lies at 8 + 8 * N. The return address has the Thumb bit already. */
FUNCTION(native_current_registers, "mov r1, #0xa000\n"
                                   "orr r1, r1, #0xff0\n"
                                   "mov r2, #0\n"
                                   "stm r0, {r1, r2}\n"
                                   ".irp n, 4, 5, 6, 7, 8, 9, 10, 11, 13\n"
                                   "str r\\n, [r0, #8 + 8 * \\n]\n"
                                   "str r2, [r0, #12 + 8 * \\n]\n"
                                   ".endr\n"
                                   "str lr, [r0, #8 + 8 * 15]\n"
                                   "str r2, [r0, #12 + 8 * 15]\n"
                                   "bx lr\n");

FUNCTION(native_syscall, "push {r7, lr}\n"
                         ".cfi_def_cfa_offset 8\n"
                         ".cfi_offset r7, -8\n"
                         ".cfi_offset lr, -4\n"
                         "mov r7, r0\n"
                         "mov r0, r1\n"
                         "mov r1, r2\n"
                         "mov r2, r3\n"
                         "ldr r3, [sp, #8]\n"
                         "svc #0\n"
                         "pop {r7, pc}\n");

FUNCTION(native_call_on_stack, "push {r11, lr}\n"
                               "mov r11, sp\n"
                               ".cfi_def_cfa r11, 8\n"
                               ".cfi_offset r11, -8\n"
                               ".cfi_offset lr, -4\n"
                               "mov sp, r2\n"
                               "mov r2, r0\n"
                               "mov r0, r1\n"
                               "blx r2\n"
                               "mov sp, r11\n"
                               "pop {r11, pc}\n");

FUNCTION(native_enter_handler, "mov sp, r2\n"
                               "mov lr, r3\n"
                               "mov r2, r0\n"
                               "mov r0, r1\n"
                               "bx r2\n");

/* Our unwind tables name these routines only so that an unwinder gets linked. Whoever unwinds has
 * its own, and without these the handler would need libgcc_s. */
FUNCTION(__aeabi_unwind_cpp_pr0, "udf #0\n");
FUNCTION(__aeabi_unwind_cpp_pr1, "udf #0\n");

char *native_signal_frame(siginfo_t *info, ucontext_t *context, const void *return_address)
{
    enum { TRAMPOLINE_SIZE = 8 };
    uintptr_t address = (uintptr_t)return_address;
    const uint8_t *code = (const uint8_t *)(uintptr_t)cpu_code_address(native_cpu, address);
    (void)context;
    return arm_syscall_number(code, TRAMPOLINE_SIZE, address) == ARM_RT_SIGRETURN ? (char *)info
                                                                                  : NULL;
}

/* The frame holds no pointer into itself. */
void native_move_context(ucontext_t *context, uintptr_t distance)
{
    (void)context, (void)distance;
}

/* A register holds it. */
void native_repair_thread_pointer(void) {}

enum report_access native_fault_access(const ucontext_t *context, const siginfo_t *info)
{
    if ((uintptr_t)info->si_addr == context->uc_mcontext.arm_pc)
        return ACCESS_EXECUTE;
    if (emulator_is_present || (info->si_signo == SIGBUS && info->si_code == BUS_ADRALN))
        return ACCESS_UNKNOWN;
    return context->uc_mcontext.error_code & STATUS_WRITE ? ACCESS_WRITE : ACCESS_READ;
}

bool native_describe_fault(const ucontext_t *context, siginfo_t *info)
{
    const mcontext_t *machine = &context->uc_mcontext;
    if (machine->trap_no != TRAP_ABORT || info->si_signo != SIGSEGV)
        return false;
    info->si_code =
        (machine->error_code & STATUS_KIND) == STATUS_PERMISSION ? SEGV_ACCERR : SEGV_MAPERR;
    info->si_addr = (void *)machine->fault_address;
    return true;
}

void native_fail_syscall(ucontext_t *context)
{
    context->uc_mcontext.arm_r0 = (unsigned long)-ENOSYS;
}

/* d8 to d15 belong to the caller, and not every CPU has d16 to d31. */
__attribute__((visibility("hidden"))) void clear_low_doubles(void), clear_high_doubles(void);
/* Each is `vmov dN, r0, r0`, which an assembler for fewer registers would refuse. */
#define CLEAR(numbers)                                                                             \
    "mov r0, #0\n.irp n, " numbers                                                                 \
    "\n.inst 0xec400b10 + (\\n & 15) + (\\n & 16) * 2\n.endr\nbx lr\n"
FUNCTION(clear_low_doubles, CLEAR("0, 1, 2, 3, 4, 5, 6, 7"));
FUNCTION(clear_high_doubles,
         CLEAR("16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31"));

void native_clear_vector_registers(void)
{
    enum { HAS_VFP = 1 << 6, HAS_32_DOUBLES = 1 << 19 };
    unsigned long features = getauxval(AT_HWCAP);
    if (features & HAS_VFP)
        clear_low_doubles();
    if (features & HAS_32_DOUBLES)
        clear_high_doubles();
}

/* Only the kernel may read the processor's id. */
void native_cpu_model(struct text *model)
{
    const char *platform = (const char *)getauxval(AT_PLATFORM);
    if (platform)
        text_format(model, "ARM %s", platform);
}
