#include "tracer/watch/stops.h"

#include "report/process/beacon.h"
#include "report/process/facts.h"
#include "tracer/snapshot/restart.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static int event_of(int status)
{
    return status >> 16;
}

/* Those that the handler reports. */
static bool is_crash_signal(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGABRT || number == SIGFPE ||
           number == SIGILL || number == SIGTRAP || number == SIGSYS;
}

struct delivery {
    struct report_signal signal;
    struct tracee_status thread;
    bool is_caught, is_default;
    bool is_reported; /* by the handler */
};

static bool read_delivery(pid_t tid, int status, struct delivery *delivery)
{
    siginfo_t info;
    int number = WSTOPSIG(status);
    if (!is_crash_signal(number) || ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) != 0 ||
        !tracee_read_status(tid, &delivery->thread))
        return false;
    delivery->signal = process_describe_signal(&info);
    delivery->is_reported = beacon_has_mark(info.si_errno);
    delivery->is_caught = tracee_set_has(delivery->thread.caught, number);
    delivery->is_default =
        !delivery->is_caught && !tracee_set_has(delivery->thread.ignored, number);
    return true;
}

/* The kernel drops what is sent to a PID 1, but abort() then finds another way to die. */
static bool is_fatal(const struct delivery *delivery)
{
    const struct report_signal *signal = &delivery->signal;
    return delivery->is_default && (delivery->thread.inner_pid != 1 || signal->code > 0 ||
                                    (signal->number == SIGABRT && signal->sender_pid == 1));
}

static bool signal_is_death(pid_t tid, int status, struct faults *faults, struct death *death)
{
    struct delivery delivery;
    if (!read_delivery(tid, status, &delivery))
        return false;
    struct fault fault = {delivery.thread.pid, tid, delivery.signal};
    if (delivery.is_caught && tracee_read_registers(tid, &fault.registers))
        faults_add(faults, &fault);
    *death = (struct death){tid, delivery.signal, .is_delivered = true,
                            .is_reported = delivery.is_reported};
    return is_fatal(&delivery);
}

/* Go exits with 2 after a panic, when its handler has long returned. */
static bool exit_may_follow_fault(pid_t tid, int exit_status, const struct faults *faults)
{
    enum { GO_PANIC_STATUS = 2 };
    bool is_suspect = false;
    for (size_t i = 0; i < faults->count && !is_suspect; i++) {
        const struct fault *fault = &faults->items[i];
        is_suspect = exit_status == GO_PANIC_STATUS
                         ? tracee_belongs_to(tid, fault->pid)
                         : fault->tid == tid && fault_has_signal_frame(fault);
    }
    return is_suspect && tracee_read_syscall(tid) == SYS_exit_group;
}

static bool exit_is_death(pid_t tid, const struct faults *faults, struct death *death)
{
    unsigned long message;
    if (ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message) != 0)
        return false;
    int end = (int)message, number = WIFSIGNALED(end) ? WTERMSIG(end) : 0;
    *death = (struct death){tid, {number}};
    if (number == 0)
        return exit_may_follow_fault(tid, WEXITSTATUS(end), faults);
    /* A seccomp filter can also end one thread alone, which gets no signal. */
    return number == SIGKILL ||
           (is_crash_signal(number) && tracee_read_flags(tid) & TRACEE_KILLED_BY_SIGNAL);
}

bool stop_is_death(pid_t tid, int status, struct faults *faults, struct death *death)
{
    if (event_of(status) == PTRACE_EVENT_EXIT)
        return exit_is_death(tid, faults, death);
    return event_of(status) == 0 && signal_is_death(tid, status, faults, death);
}

bool stop_is_exec(int status)
{
    return event_of(status) == PTRACE_EVENT_EXEC;
}

/* The size of the instruction that has trapped and that the pc has passed, or 0 if unknown. */
static unsigned trap_size(pid_t tid, int number, uintptr_t pc)
{
#ifdef __x86_64__
    enum { INT3 = 0xcc, SYSCALL_SIZE = 2 };
    if (number == SIGSYS)
        return SYSCALL_SIZE;
    return (ptrace(PTRACE_PEEKTEXT, tid, (void *)(pc - 1), NULL) & 0xff) == INT3;
#else
    (void)tid, (void)number, (void)pc;
    return 0;
#endif
}

/* Where the trap cannot be repeated, the thread gets a SIGSEGV that no handler can take. */
static void repeat_trap(pid_t tid, int number)
{
    struct registers registers = {0};
    uint64_t all = UINT64_MAX;
    tracee_read_registers(tid, &registers);
    uintptr_t pc = (uintptr_t)registers.value[tracee_cpu()->pc];
    unsigned size = trap_size(tid, number, pc);
    ptrace(PTRACE_SETSIGMASK, tid, (void *)sizeof all, &all);
    tracee_jump(tid, size ? pc - size : 0);
}

/* No fault kills a PID 1 while it is traced, so we let go and it faults again. */
static bool let_init_die(pid_t tid, int status)
{
    struct delivery delivery;
    if (!read_delivery(tid, status, &delivery) || !delivery.is_default ||
        delivery.thread.inner_pid != 1 || delivery.signal.code <= 0)
        return false;
    int number = delivery.signal.number;
    if (number == SIGSYS || (delivery.signal.code == SI_KERNEL && number == SIGTRAP))
        repeat_trap(tid, number);
    return tracee_request(PTRACE_DETACH, tid, 0);
}

void stop_resume(pid_t tid, int status)
{
    enum { SYSCALL_STOP = SIGTRAP | 0x80 };
    int number = WSTOPSIG(status);
    if (event_of(status) != 0) {
        bool awaits_sigcont = event_of(status) == PTRACE_EVENT_STOP && number != SIGTRAP;
        restart_forget_call(tid);
        tracee_request(awaits_sigcont ? PTRACE_LISTEN : PTRACE_CONT, tid, 0);
    } else if (number == SYSCALL_STOP) {
        tracee_request(restart_follow_call(tid) ? PTRACE_SYSCALL : PTRACE_CONT, tid, 0);
    } else if (!let_init_die(tid, status)) {
        /* A traced thread wakes even for a signal that it ignores. */
        tracee_request(restart_with_deadline(tid) ? PTRACE_SYSCALL : PTRACE_CONT, tid, number);
    }
}
