/* The signal context of this CPU holds registers alone, and does not say what trapped. */
#include "handler/arch/common.h"

#include <errno.h>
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
