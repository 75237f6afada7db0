#include "tracer/snapshot/tracee.h"

#include "base/bytes.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"
#include "report/core/notes.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* The list has an id for each namespace, from the outermost in. */
static pid_t innermost_id(const char *status, const char *name, pid_t outermost)
{
    const char *list = proc_field(status, name);
    const char *last = list ? memrchr(list, '\t', strcspn(list, "\n")) : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : outermost;
}

static uid_t effective_uid(const char *status)
{
    const char *ids = proc_field(status, "Uid:");
    return ids ? (uid_t)strtoul(ids + strcspn(ids, "\t"), NULL, 10) : (uid_t)-1;
}

bool tracee_read_status(pid_t tid, struct tracee_status *status)
{
    char text[64 * KIB]; /* thousands of groups may come before the signals */
    proc_read_task(tid, (uint32_t)tid, "status", text, sizeof text);
    const char *state = proc_field(text, "State:");
    pid_t pid = (pid_t)proc_field_number(text, "Tgid:", 10);
    *status = (struct tracee_status){
        .state = *(state ? state : "X"),
        .pid = pid,
        .parent = (pid_t)proc_field_number(text, "PPid:", 10),
        .tracer = (pid_t)proc_field_number(text, "TracerPid:", 10),
        .inner_pid = innermost_id(text, "NStgid:", pid),
        .inner_tid = innermost_id(text, "NSpid:", tid),
        .uid = effective_uid(text),
        .blocked = proc_field_number(text, "SigBlk:", 16),
        .ignored = proc_field_number(text, "SigIgn:", 16),
        .caught = proc_field_number(text, "SigCgt:", 16),
        .resident_size = proc_field_number(text, "VmRSS:", 10) * KIB,
    };
    return status->state != 'X' && status->state != 'Z';
}

bool tracee_belongs_to(pid_t tid, pid_t pid)
{
    return syscall(SYS_tgkill, pid, tid, 0) == 0 || errno == EPERM;
}

bool tracee_request(int request, pid_t tid, long data)
{
    return syscall(SYS_ptrace, (long)request, (long)tid, 0L, data) == 0;
}

const struct cpu *tracee_cpu(void)
{
    extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));
    return core_find_cpu(__ehdr_start.e_machine, sizeof(void *), HOST_BIG_ENDIAN);
}

bool tracee_read_registers(pid_t tid, struct registers *registers)
{
    elf_gregset_t words;
    struct iovec set = {words, sizeof words};
    if (ptrace(PTRACE_GETREGSET, tid, (void *)NT_PRSTATUS, &set) != 0)
        return false;
    *registers = (struct registers){0};
    if (set.iov_len == sizeof words)
        core_read_registers(tracee_cpu(), set.iov_base, set.iov_len, registers);
    return true;
}

void tracee_jump(pid_t tid, uintptr_t pc)
{
    const struct cpu *cpu = tracee_cpu();
    elf_gregset_t words;
    struct iovec set = {words, sizeof words};
    if (ptrace(PTRACE_GETREGSET, tid, (void *)NT_PRSTATUS, &set) != 0)
        return;
    words[cpu->registers[cpu->pc].core_slot] = pc;
    ptrace(PTRACE_SETREGSET, tid, (void *)NT_PRSTATUS, &set);
}

long tracee_read_syscall(pid_t tid)
{
    char line[32], *end;
    proc_read_task(tid, (uint32_t)tid, "syscall", line, sizeof line);
    long number = strtol(line, &end, 10);
    return end == line ? -1 : number;
}

int tracee_read_syscall_argument(pid_t tid)
{
    char line[32];
    proc_read_task(tid, (uint32_t)tid, "syscall", line, sizeof line);
    const char *argument = strchr(line, ' ');
    return argument ? (int)strtoull(argument, NULL, 16) : INT_MAX;
}

uint64_t tracee_read_flags(pid_t tid)
{
    enum { FLAGS_FIELD = 9 };
    char line[256];
    proc_read_task(tid, (uint32_t)tid, "stat", line, sizeof line);
    return proc_stat_number(line, FLAGS_FIELD);
}

int tracee_open_memory(pid_t tid)
{
    char path[32];
    text_print(path, sizeof path, "/proc/%d/mem", tid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static const char *guess_rule(const struct tracee_status *status)
{
    char scope[8] = "0", own[PROC_STATUS_SIZE] = "";
    file_read_start("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope);
    file_read_start("/proc/self/status", own, sizeof own);
    if (scope[0] == '3')
        return "Yama forbids ptrace (kernel.yama.ptrace_scope is 3)";
    if (geteuid() != 0 && status->uid != geteuid())
        return "it belongs to another user, so ptrace needs root";
    if (geteuid() != 0 && scope[0] == '2')
        return "Yama allows ptrace only to root (kernel.yama.ptrace_scope is 2)";
    if (geteuid() != 0 && scope[0] == '1')
        return "Yama allows ptrace only to root and to a process's ancestors "
               "(kernel.yama.ptrace_scope is 1)";
    if (proc_field_number(own, "Seccomp:", 10) != 0)
        return "ptrace is forbidden, probably by a seccomp filter; a container needs "
               "--cap-add=SYS_PTRACE";
    return "ptrace is forbidden: it needs CAP_SYS_PTRACE, or a security module denies it";
}

bool tracee_explain_refusal(pid_t pid, int cause, struct faultline_error *error)
{
    struct tracee_status status;
    if (!tracee_read_status(pid, &status) || cause == ESRCH)
        return error_set(error, FAULTLINE_ERROR_NOT_FOUND, "there is no running process %d", pid);
    if (status.tracer != 0)
        return error_set(error, FAULTLINE_ERROR_SYSTEM,
                         "cannot trace process %d: process %d already does, and ptrace allows one "
                         "tracer",
                         pid, status.tracer);
    return error_set(error, FAULTLINE_ERROR_SYSTEM, "cannot trace process %d: %s", pid,
                     guess_rule(&status));
}
