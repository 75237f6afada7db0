#include "tracer/watch/death.h"

#include "analysis/walk/stored_module.h"
#include "base/text.h"
#include "report/process/facts.h"
#include "store/environment.h"
#include "tracer/snapshot/linked.h"
#include "tracer/snapshot/stacks.h"
#include "tracer/snapshot/threads.h"
#include "tracer/watch/deliver.h"
#include "tracer/watch/oom.h"
#include "tracer/watch/origin.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/audit.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WORKER_SECONDS = 30 + ENVIRONMENT_LONGEST_UPLOAD_WAIT_MS / 1000 };

static bool is_sending_signal(long number)
{
    return number == SYS_kill || number == SYS_tkill || number == SYS_tgkill;
}

/* A thread that killed its own process, or else one that was running, or else the main one. */
static struct report_thread *choose_killed_thread(const struct report *report, bool *killed_itself)
{
    struct report_thread *running = NULL;
    for (size_t i = 0; i < report->thread_count; i++) {
        long number = tracee_read_syscall((pid_t)report->threads[i].tid);
        *killed_itself = is_sending_signal(number);
        if (*killed_itself)
            return &report->threads[i];
        if (number < 0 && !running)
            running = &report->threads[i];
    }
    return running ? running : report->threads;
}

/* A seccomp filter kills without showing its signal to the tracer. */
static void describe_hidden_signal(struct report *report)
{
    enum { CODE_SECCOMP = 1 };
    const struct cpu *cpu = report->cpu;
    for (size_t i = 0; i < report->thread_count; i++)
        if (tracee_read_flags((pid_t)report->threads[i].tid) & TRACEE_DUMPED_CORE)
            report->crashed_thread = &report->threads[i];
    report->signal.code = report->signal.number == SIGSYS ? CODE_SECCOMP : SI_KERNEL;
    if (report->signal.number != SIGSYS)
        return;
    report->signal.address = report->crashed_thread->registers.value[cpu->pc];
    report->signal.syscall = (uint32_t)tracee_read_syscall((pid_t)report->crashed_thread->tid);
    report->signal.syscall_arch = cpu->elf_machine |
                                  (cpu->word_size == 8 ? __AUDIT_ARCH_64BIT : 0) |
                                  (cpu->big_endian ? 0 : __AUDIT_ARCH_LE);
}

static bool has_children(const struct snapshot *snapshot, const struct report_thread *thread)
{
    char list[16] = "";
    proc_read_task(snapshot->status.pid, thread->tid, "children", list, sizeof list);
    return list[0] != '\0';
}

/* A wrapper such as `timeout` kills its own process group to be rid of its children, and raises the
 * SIGKILL that has ended its child. The thread must be in the call that has sent the signal. */
static bool dies_with_child(const struct snapshot *snapshot, const struct death *death)
{
    const struct report_thread *thread = snapshot->report->crashed_thread;
    return death->follows_child || (tracee_read_syscall_argument((pid_t)thread->tid) <= 0 &&
                                    has_children(snapshot, thread));
}

static void describe_kill(struct report *report, const struct death *death)
{
    char limit[24];
    report->kind = REPORT_KILLED;
    report->is_out_of_memory = death->is_out_of_memory;
    text_print(limit, sizeof limit, "%" PRIu64, oom_limit());
    if (oom_limit() > 0)
        report_add_pair(report, &report->limits, "cgroup-memory",
                        arena_copy(report->arena, limit, strlen(limit)));
}

/* All that only the tracer itself may do. Fails if there is nothing to report. */
static bool copy_process(struct snapshot *snapshot, const struct death *death,
                         const struct faults *faults, struct origin *origin)
{
    struct report *report = snapshot->report;
    threads_stop(snapshot);
    report->signal = death->signal;
    report->crashed_thread = snapshot_find_thread(snapshot, death->tid);
    if (!report->crashed_thread)
        return false;
    bool is_own_doing = true;
    if (death->signal.number == SIGKILL) {
        describe_kill(report, death);
        report->crashed_thread = choose_killed_thread(report, &is_own_doing);
        if (is_own_doing && !death->is_out_of_memory &&
            !faults_include_process(faults, snapshot->status.pid) &&
            dies_with_child(snapshot, death))
            return false;
    } else if (death->signal.number != 0 && !death->is_delivered) {
        describe_hidden_signal(report);
    }
    stacks_copy(snapshot);
    if (is_own_doing && faults_include_process(faults, snapshot->status.pid))
        *origin = origin_prepare(snapshot, faults);
    if (report->memory_count == 0 && death->is_out_of_memory)
        REPORT_OMIT(report, "The OOM killer took the stacks before they could be copied.");
    return true;
}

static bool is_in_abort(const struct report *report, struct symbols *symbols)
{
    enum { DEPTH = 6 };
    const struct stack *stack = &report->crashed_thread->stack;
    for (uint32_t i = 0; i < MIN(stack->count, DEPTH); i++) {
        uint64_t address = frame_lookup_address(&stack->frames[i]);
        const struct report_module *module = report_find_module(report, address);
        struct symbols_module *files = module ? stored_module_files(symbols, module) : NULL;
        struct symbols_function function;
        if (files && symbols_find_function(files, address - module->range.start, &function) &&
            text_ends_with(function.name, "abort"))
            return true;
    }
    return false;
}

/* A wrapper such as `timeout` raises the signal that has killed its child. */
static bool only_passes_on(const struct snapshot *snapshot, const struct death *death,
                           struct symbols *symbols)
{
    const struct report_signal *signal = &death->signal;
    return death->follows_child && death->is_delivered && signal->code <= 0 &&
           signal->sender_pid == (uint32_t)snapshot->status.inner_pid &&
           !is_in_abort(snapshot->report, symbols);
}

static void read_abort_message(struct snapshot *snapshot, struct symbols *symbols)
{
    struct report *report = snapshot->report;
    const struct report_module *module =
        report_find_module(report, report->crashed_thread->registers.value[report->cpu->pc]);
    struct symbols_module *files =
        module && report->signal.number == SIGABRT ? stored_module_files(symbols, module) : NULL;
    uint64_t offset;
    if (files && symbols_find_object_named(files, "__abort_msg", &offset))
        process_read_abort_message(report, &snapshot->probe, module->range.start + offset);
}

/* `was_reported` says that the handler has reported a fault that the program then went on from. */
static bool finish(struct snapshot *snapshot, const struct death *death,
                   const struct origin *origin, bool was_reported,
                   const struct watch_settings *settings, struct faultline_error *error)
{
    threads_read_names(snapshot);
    snapshot_describe(snapshot);
    snapshot_use_inner_ids(snapshot);
    struct symbols *symbols = stacks_open_symbols(snapshot, error);
    if (!symbols || !stacks_walk(snapshot, symbols, error))
        return false;
    if (origin_rewind(snapshot, origin)
            ? was_reported
            : death->signal.number == 0 || only_passes_on(snapshot, death, symbols))
        return true;
    read_abort_message(snapshot, symbols);
    if (!stacks_walk(snapshot, symbols, error) || !stacks_condense(snapshot, true, error))
        return false;
    deliver_report(snapshot, settings);
    return true;
}

static void become_worker(int output_fd)
{
    dup2(output_fd, STDERR_FILENO);
    signal(SIGALRM, SIG_DFL);
    alarm(WORKER_SECONDS);
}

/* The handler kills a helper that is late, or that it has no more use for. */
static bool is_our_helper(const struct snapshot *snapshot)
{
    const char *name = text_base_name(snapshot->layout.executable);
    return strcmp(name, "faultline-reporter") == 0 || strcmp(name, "faultline-upload") == 0;
}

static pid_t start_worker(struct snapshot *snapshot, const struct death *death,
                          const struct faults *faults, const struct watch_settings *settings,
                          int output_fd)
{
    struct beacon beacon;
    struct origin origin = {0};
    bool is_linked = linked_find(snapshot, &beacon);
    bool was_reported = is_linked && beacon.reported_pid == (uint32_t)snapshot->status.inner_pid;
    if ((is_linked ? was_reported && beacon.was_fatal : death->is_reported) ||
        (death->signal.number == SIGKILL && is_our_helper(snapshot)) ||
        !copy_process(snapshot, death, faults, &origin))
        return 0;
    if (is_linked)
        linked_read(snapshot, &beacon);
    if (death->is_out_of_memory)
        oom_release_victim(snapshot->status.pid);
    pid_t worker = fork();
    if (worker < 0)
        dprintf(output_fd, "faultline: cannot report process %d: %s\n", snapshot->status.pid,
                strerror(errno));
    if (worker != 0)
        return MAX(worker, 0);
    struct faultline_error error;
    become_worker(output_fd);
    if (!finish(snapshot, death, &origin, was_reported, settings, &error))
        fprintf(stderr, "faultline: cannot report process %d: %s\n", snapshot->status.pid,
                error.message);
    _exit(0);
}

pid_t death_report(const struct death *death, const struct faults *faults,
                   const struct watch_settings *settings, int output_fd)
{
    struct snapshot snapshot;
    pid_t worker = snapshot_begin(&snapshot, death->tid, &settings->report, NULL)
                       ? start_worker(&snapshot, death, faults, settings, output_fd)
                       : 0;
    snapshot_end(&snapshot);
    return worker;
}
