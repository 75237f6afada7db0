/* The signal context of this CPU holds registers alone, and does not say what trapped. */
#include "handler/arch/common.h"

#include <errno.h>
#include <string.h>
#include <ucontext.h>

const struct cpu *const native_cpu = &cpu_riscv64;

void native_read_context(const ucontext_t *context, struct registers *registers)
{
    read_core_layout(context->uc_mcontext.__gregs, registers);
}

/* value[N] lies at 8 + 8 * N, and the pc is value[0]. */
FUNCTION(native_current_registers, "li t0, 0x0ffc0305\n"
                                   "sd t0, 0(a0)\n"
                                   "sd ra, 8(a0)\n"
                                   ".irp n, 2, 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27\n"
                                   "sd x\\n, 8 + 8 * \\n(a0)\n"
                                   ".endr\n"
                                   "ret\n");

FUNCTION(native_syscall, "mv a7, a0\n"
                         "mv a0, a1\n"
                         "mv a1, a2\n"
                         "mv a2, a3\n"
                         "mv a3, a4\n"
                         "ecall\n"
                         "ret\n");

FUNCTION(native_call_on_stack, "addi sp, sp, -16\n"
                               "sd s0, 0(sp)\n"
                               "sd ra, 8(sp)\n"
                               "addi s0, sp, 16\n"
                               ".cfi_def_cfa s0, 0\n"
                               ".cfi_offset s0, -16\n"
                               ".cfi_offset ra, -8\n"
                               "mv sp, a2\n"
                               "mv t1, a0\n"
                               "mv a0, a1\n"
                               "jalr t1\n"
                               "addi sp, s0, -16\n"
                               ".cfi_def_cfa sp, 16\n"
                               "ld s0, 0(sp)\n"
                               "ld ra, 8(sp)\n"
                               "addi sp, sp, 16\n"
                               ".cfi_def_cfa sp, 0\n"
                               ".cfi_restore s0, ra\n"
                               "ret\n");

FUNCTION(native_enter_handler, "mv sp, a2\n"
                               "mv ra, a3\n"
                               "mv t1, a0\n"
                               "mv a0, a1\n"
                               "jr t1\n");

char *native_signal_frame(siginfo_t *info, ucontext_t *context, const void *return_address)
{
    static const uint8_t load_sigreturn_number[] = {0x93, 0x08, 0xb0, 0x08};
    (void)context;
    return memcmp(return_address, load_sigreturn_number, sizeof load_sigreturn_number) == 0
               ? (char *)info
               : NULL;
}

/* The header of the first extension is the last word of the registers. The vector extension's
 * sixth word points to its data. */
void native_move_context(ucontext_t *context, uintptr_t distance)
{
    enum { VECTOR_MAGIC = 0x53465457, VECTOR_DATA = 5 };
    uint64_t *extension = (uint64_t *)(&context->uc_mcontext + 1);
    if ((uint32_t)extension[-1] == VECTOR_MAGIC)
        extension[VECTOR_DATA] += distance;
}

/* A register holds it. */
void native_repair_thread_pointer(void) {}

enum report_access native_fault_access(const ucontext_t *context, const siginfo_t *info)
{
    return (uintptr_t)info->si_addr == context->uc_mcontext.__gregs[REG_PC] ? ACCESS_EXECUTE
                                                                            : ACCESS_UNKNOWN;
}

bool native_describe_fault(const ucontext_t *context, siginfo_t *info)
{
    (void)context, (void)info;
    return false;
}

void native_fail_syscall(ucontext_t *context)
{
    context->uc_mcontext.__gregs[REG_A0] = (unsigned long)-ENOSYS;
}

/* Linux discards them at every system call. */
void native_clear_vector_registers(void) {}

void native_cpu_model(struct text *model)
{
    (void)model;
}
