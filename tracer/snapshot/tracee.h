/* One thread of another process, as ptrace and /proc show it. */
#ifndef FAULTLINE_TRACER_SNAPSHOT_TRACEE_H
#define FAULTLINE_TRACER_SNAPSHOT_TRACEE_H

#include "base/error.h"
#include "report/process/proc.h"

/* What a thread's `status` file says. The ids are those of our own namespaces, unless noted. */
struct tracee_status {
    char state; /* as ps prints it */
    pid_t pid, parent, tracer;
    pid_t inner_pid, inner_tid;        /* as the process itself knows them */
    uid_t uid;                         /* the effective one */
    uint64_t blocked, ignored, caught; /* bit N - 1 stands for signal N */
    uint64_t resident_size;
};

/* Fails if the thread is gone. */
bool tracee_read_status(pid_t tid, struct tracee_status *status);

bool tracee_belongs_to(pid_t tid, pid_t pid);

static inline bool tracee_set_has(uint64_t signals, int number)
{
    return signals >> (number - 1) & 1;
}

/* ptrace(), for the requests whose data is a number. */
bool tracee_request(int request, pid_t tid, long data);

/* This machine's CPU. */
const struct cpu *tracee_cpu(void);

/* Fails unless the thread is in a ptrace stop. A program of another word size gives none. */
bool tracee_read_registers(pid_t tid, struct registers *registers);

/* Sets the pc of a stopped thread. */
void tracee_jump(pid_t tid, uintptr_t pc);

/* The number of the system call in which a stopped thread is, or -1. */
long tracee_read_syscall(pid_t tid);

/* That call's first argument, or INT_MAX. */
int tracee_read_syscall_argument(pid_t tid);

/* The kernel's flags of a thread. proc(5) refers to <linux/sched.h> for them. */
enum { TRACEE_DUMPED_CORE = 0x200, TRACEE_KILLED_BY_SIGNAL = 0x400 };
uint64_t tracee_read_flags(pid_t tid);

/* A descriptor whose offsets are the process's addresses, or -1. Our children may use it too. */
int tracee_open_memory(pid_t tid);

/* Says why PTRACE_SEIZE has failed with `cause`, an errno. Returns false. */
bool tracee_explain_refusal(pid_t pid, int cause, struct faultline_error *error);

#endif
