/* SIGSYS: a seccomp filter refused a system call. */
#include "analysis/diagnosis/rules.h"

#include "base/macros.h"
#include "base/printable.h"

#include <link.h>
#include <linux/audit.h>
#include <sys/syscall.h>

enum { SIGSYS_SECCOMP = 1 }; /* SYS_SECCOMP, which not every C library defines */

extern const ElfW(Ehdr) __ehdr_start;

static const struct {
    unsigned number;
    char name[28];
} syscalls[] = {
#include "syscall_names.inc"
};

/* Names are known only for this machine's architecture. */
static const char *syscall_name(const struct report_signal *signal)
{
    bool is_native = (signal->syscall_arch & 0xffff) == __ehdr_start.e_machine &&
                     !!(signal->syscall_arch & __AUDIT_ARCH_64BIT) == (sizeof(long) == 8);
    for (size_t i = 0; is_native && i < COUNT(syscalls); i++) {
        if (syscalls[i].number == signal->syscall)
            return syscalls[i].name;
    }
    return NULL;
}

bool diagnose_denied_syscall(const struct diagnosis_context *context)
{
    const struct report_signal *signal = context->signal;
    if (signal->code != SIGSYS_SECCOMP)
        return false;
    if (signal->syscall_arch == 0)
        return set_cause(context, "denied-syscall", "seccomp denied a syscall");
    const char *name = syscall_name(signal);
    context->diagnosis->subject = printable_format(context->report->arena, "%u", signal->syscall);
    return set_cause(context, "denied-syscall", "seccomp denied syscall %u%s%s%s", signal->syscall,
                     name ? " (" : "", name ? name : "", name ? ")" : "");
}
