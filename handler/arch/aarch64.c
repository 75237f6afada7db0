/* Each function begins with a landing pad, `bti c`, because a call may go through the GOT. */
#define FUNCTION_ENTRY "hint 34\n"
#include "handler/arch/common.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>

/* Of an exception's syndrome: its class, and the details of an abort. */
enum { CLASS_SHIFT = 26, CLASS_INSTRUCTION_ABORT = 0x20, CLASS_DATA_ABORT = 0x24 };
enum { ABORT_WRITE = 1 << 6, ABORT_KIND = 0x3c, ABORT_PERMISSION = 0x0c };

const struct cpu *const native_cpu = &cpu_aarch64;

void native_read_context(const ucontext_t *context, struct registers *registers)
{
    read_core_layout((const char *)&context->uc_mcontext + offsetof(mcontext_t, regs), registers);
}

/* value[N] lies at 8 + 8 * N. */
FUNCTION(native_current_registers, "mov x1, 0x3ff80000\n"
                                   "orr x1, x1, 0x180000000\n"
                                   "str x1, [x0]\n"
                                   ".irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29\n"
                                   "str x\\n, [x0, 8 + 8 * \\n]\n"
                                   ".endr\n"
                                   "mov x1, sp\n"
                                   "stp x1, x30, [x0, 256]\n"
                                   "ret\n");

FUNCTION(native_syscall, "mov x8, x0\n"
                         "mov x0, x1\n"
                         "mov x1, x2\n"
                         "mov x2, x3\n"
                         "mov x3, x4\n"
                         "svc 0\n"
                         "ret\n");

FUNCTION(native_call_on_stack, "stp x29, x30, [sp, -16]!\n"
                               "mov x29, sp\n"
                               ".cfi_def_cfa x29, 16\n"
                               ".cfi_offset x29, -16\n"
                               ".cfi_offset x30, -8\n"
                               "mov sp, x2\n"
                               "mov x2, x0\n"
                               "mov x0, x1\n"
                               "blr x2\n"
                               "mov sp, x29\n"
                               "ldp x29, x30, [sp], 16\n"
                               ".cfi_def_cfa sp, 0\n"
                               ".cfi_restore x29, x30\n"
                               "ret\n");

FUNCTION(native_enter_handler, "mov sp, x2\n"
                               "mov x29, 0\n"
                               "mov x30, x3\n"
                               "mov x16, x0\n"
                               "mov x0, x1\n"
                               "br x16\n");

/* One of the records that follow the registers, or NULL. */
static void *find_record(const ucontext_t *context, uint32_t magic, size_t size)
{
    const unsigned char *records = (const unsigned char *)context->uc_mcontext.__reserved;
    struct _aarch64_ctx head;
    for (size_t at = 0; at + size <= sizeof context->uc_mcontext.__reserved; at += head.size) {
        memcpy(&head, records + at, sizeof head);
        if (head.magic == magic)
            return (void *)(records + at);
        if (head.size == 0)
            break;
    }
    return NULL;
}

/* 0 if the kernel has not added it. */
static uint64_t find_syndrome(const ucontext_t *context)
{
    const struct esr_context *record = find_record(context, ESR_MAGIC, sizeof *record);
    return record ? record->esr : 0;
}

char *native_signal_frame(siginfo_t *info, ucontext_t *context, const void *return_address)
{
    const uint32_t load_sigreturn_number = 0xd2801168;
    (void)context;
    return *(const uint32_t *)return_address == load_sigreturn_number ? (char *)info : NULL;
}

void native_move_context(ucontext_t *context, uintptr_t distance)
{
    struct extra_context *record = find_record(context, EXTRA_MAGIC, sizeof *record);
    if (record)
        record->datap += distance;
}

/* A register holds it. */
void native_repair_thread_pointer(void) {}

static unsigned class_of(uint64_t syndrome)
{
    return syndrome >> CLASS_SHIFT & 0x3f;
}

enum report_access native_fault_access(const ucontext_t *context, const siginfo_t *info)
{
    uint64_t syndrome = find_syndrome(context);
    if (class_of(syndrome) == CLASS_DATA_ABORT)
        return syndrome & ABORT_WRITE ? ACCESS_WRITE : ACCESS_READ;
    return (uintptr_t)info->si_addr == context->uc_mcontext.pc ? ACCESS_EXECUTE : ACCESS_UNKNOWN;
}

bool native_describe_fault(const ucontext_t *context, siginfo_t *info)
{
    uint64_t syndrome = find_syndrome(context);
    unsigned class = class_of(syndrome);
    if ((class != CLASS_DATA_ABORT && class != CLASS_INSTRUCTION_ABORT) ||
        (info->si_signo != SIGSEGV && info->si_signo != SIGBUS))
        return false;
    info->si_code = info->si_signo == SIGBUS                      ? BUS_ADRERR
                    : (syndrome & ABORT_KIND) == ABORT_PERMISSION ? SEGV_ACCERR
                                                                  : SEGV_MAPERR;
    info->si_addr = (void *)context->uc_mcontext.fault_address;
    return true;
}

void native_fail_syscall(ucontext_t *context)
{
    context->uc_mcontext.regs[0] = (uint64_t)-ENOSYS;
}

/* The low halves of v8 to v15 belong to the caller, and a move clears the rest. */
FUNCTION(native_clear_vector_registers,
         ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, "
         "30, 31\n"
         "movi v\\n\\().2d, 0\n"
         ".endr\n"
         ".irp n, 8, 9, 10, 11, 12, 13, 14, 15\n"
         "fmov d\\n, d\\n\n"
         ".endr\n"
         "ret\n");

void native_cpu_model(struct text *model)
{
    if (!(getauxval(AT_HWCAP) & HWCAP_CPUID))
        return;
    uint64_t id;
    __asm__ volatile("mrs %0, midr_el1" : "=r"(id));
    text_format(model, "implementer 0x%x, part 0x%x", (unsigned)(id >> 24 & 0xff),
                (unsigned)(id >> 4 & 0xfff));
}
