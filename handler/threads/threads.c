#include "handler/threads/threads.h"

#include "base/file.h"
#include "base/macros.h"
#include "handler/arch/native.h"
#include "handler/emulator.h"
#include "handler/kernel.h"
#include "handler/sanitizer.h"
#include "handler/signals/private_signal.h"
#include "handler/threads/alternate_stack.h"
#include "handler/threads/task.h"
#include "handler/threads/thread_state.h"
#include "report/process/proc.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>

enum slot_state { SLOT_SETTLED, SLOT_SIGNALLED, SLOT_PUBLISHING, SLOT_GONE };
enum { ROOM_FOR_NEW_THREADS = 64, LISTING_ROUNDS = 8 };

/* Without any progress: how soon to ask /proc, when to give up on a delayed thread, and on all. */
#define CHECK_AFTER (2 * MILLISECOND)
#define DELAY_LIMIT (50 * MILLISECOND)
#define RUNNING_LIMIT SECOND

struct thread_slot {
    atomic_int state;
    char name[THREAD_NAME_SIZE];
};

/* Parked threads may still look at it after threads_capture() has returned. */
static struct capture {
    struct report *report;
    struct thread_slot *slots; /* one for each of the report's threads */
    enum parking parking;
    pid_t subject_tid;
    int tasks_fd;
} current_capture;

static struct capture *_Atomic parking; /* set while threads are to park */
static atomic_int publishers;           /* threads that may be looking at *parking */
static atomic_int awaited;              /* signalled threads that have not published */
static atomic_int resumptions;

void threads_note_stack_top(const void *frame)
{
    enum { LIBRARY_FRAMES = 256 + sizeof(jmp_buf) + 64 * sizeof(long) };
    thread_state()->stack_top = (uintptr_t)frame + LIBRARY_FRAMES;
}

static void describe_self(struct thread_slot *slot, struct report_thread *thread)
{
    syscall(SYS_prctl, PR_GET_NAME, slot->name); /* we may have interrupted a sanitizer */
    /* The C library puts a thread's control block above its stack. */
    thread->stack_top = (uintptr_t)pthread_self();
    if (thread_state()->stack_top)
        thread->stack_top = MIN(thread->stack_top, thread_state()->stack_top);
}

static bool claim(struct thread_slot *slot)
{
    return atomic_compare_exchange_strong(&slot->state, &(int){SLOT_SIGNALLED}, SLOT_PUBLISHING);
}

static void settle(struct thread_slot *slot, enum slot_state state)
{
    slot->state = (int)state;
    if (--awaited == 0)
        kernel_wake(&awaited);
}

static void stay_parked(int resumption)
{
    if (sanitizer_takes_locks())
        kernel_wait(&resumptions, resumption, 200 * MILLISECOND);
    while (!sanitizer_takes_locks() && resumptions == resumption)
        kernel_wait(&resumptions, resumption, KERNEL_FOREVER);
}

/* In the thread that is being parked. It returns after threads_resume(). */
static void park(int slot_index, ucontext_t *context)
{
    struct thread_state *state = thread_state();
    int resumption = resumptions;
    publishers++;
    struct capture *capture = parking;
    size_t index = (size_t)slot_index;
    if (capture && index < capture->report->thread_count &&
        capture->report->threads[index].tid == (uint32_t)kernel_tid() &&
        claim(&capture->slots[index])) {
        native_read_context(state->presented_context ? state->presented_context : context,
                            &capture->report->threads[index].registers);
        describe_self(&capture->slots[index], &capture->report->threads[index]);
        settle(&capture->slots[index], SLOT_SETTLED);
    }
    publishers--;
    if (capture)
        stay_parked(resumption);
}

static void stop_publishing(void)
{
    parking = NULL;
    for (int tries = 0; publishers > 0 && tries < 1000; tries++)
        kernel_wait(&publishers, publishers, MILLISECOND);
}

void threads_resume(void)
{
    stop_publishing();
    resumptions++;
    kernel_wake(&resumptions);
}

struct roll_call {
    struct capture *capture;
    size_t capacity;
    size_t earlier_count; /* threads known before this round */
    size_t hint;
    size_t left_out;
};

/* Most crashes have no need of it. */
static int tasks_fd(struct capture *capture)
{
    if (capture->tasks_fd < 0)
        capture->tasks_fd = proc_open_tasks(PROC_SELF);
    return capture->tasks_fd;
}

static void observe(struct capture *capture, size_t index)
{
    struct report_thread *thread = &capture->report->threads[index];
    proc_read_name(tasks_fd(capture), thread->tid, capture->slots[index].name);
    if (!emulator_is_present)
        proc_read_position(tasks_fd(capture), thread->tid, native_cpu, &thread->registers);
}

/* Rounds list threads in the same order, so a search that starts at the last match is short. */
static bool is_known(struct roll_call *call, uint32_t tid)
{
    const struct report_thread *threads = call->capture->report->threads;
    for (size_t tried = 0; tried < call->earlier_count; tried++) {
        if (threads[call->hint].tid == tid)
            return true;
        call->hint = (call->hint + 1) % call->earlier_count;
    }
    return false;
}

static void call_thread(void *argument, uint32_t tid)
{
    struct roll_call *call = argument;
    struct capture *capture = call->capture;
    struct report *report = capture->report;
    if (is_known(call, tid))
        return;
    if (report->thread_count == call->capacity) {
        call->left_out++;
        return;
    }
    size_t index = report->thread_count++;
    struct thread_slot *slot = &capture->slots[index];
    report->threads[index] = (struct report_thread){.tid = tid, .name = slot->name};
    if (capture->parking != PARK_ALL)
        observe(capture, index);
    if (capture->parking == PARK_NONE || report->threads[index].registers.known)
        return;

    awaited++;
    slot->state = SLOT_SIGNALLED;
    if (!private_signal_send(PRIVATE_PARK, (pid_t)report->pid, (pid_t)tid, (int)index) &&
        claim(slot)) {
        bool is_gone = errno == ESRCH;
        observe(capture, index);
        settle(slot, is_gone ? SLOT_GONE : SLOT_SETTLED);
    }
}

/* A thread that still sleeps after the signal has it blocked: it is not waited for. */
static void check_on_awaited(struct capture *capture, uint64_t quiet_time)
{
    for (size_t i = 1; i < capture->report->thread_count; i++) {
        if (capture->slots[i].state != SLOT_SIGNALLED)
            continue;
        enum task_state state = task_read_state(capture->report->threads[i].tid);
        uint64_t limit = state == TASK_RUNNING   ? RUNNING_LIMIT
                         : state == TASK_DELAYED ? DELAY_LIMIT
                                                 : 0;
        if (quiet_time >= limit && claim(&capture->slots[i])) {
            observe(capture, i);
            settle(&capture->slots[i], state == TASK_GONE ? SLOT_GONE : SLOT_SETTLED);
        }
    }
}

static void await_threads(struct capture *capture)
{
    uint64_t last_progress = clock_read(CLOCK_MONOTONIC);
    for (int before; (before = awaited) > 0;) {
        kernel_wait(&awaited, before, CHECK_AFTER);
        uint64_t now = clock_read(CLOCK_MONOTONIC);
        if (awaited < before)
            last_progress = now;
        else if (now - last_progress > 2 * RUNNING_LIMIT)
            return;
        else
            check_on_awaited(capture, now - last_progress);
    }
}

/* The directory has a link for each thread. Returns 0 if it cannot tell. */
static size_t count_threads(void)
{
    struct stat status;
    return !emulator_is_present && stat("/proc/self/task", &status) == 0 && status.st_nlink > 2
               ? status.st_nlink - 2
               : 0;
}

static bool call_listed_threads(struct roll_call *call)
{
    struct directory_reader reader = {.fd = emulator_is_present ? -1 : tasks_fd(call->capture)};
    if (reader.fd < 0 || lseek(reader.fd, 0, SEEK_SET) != 0)
        return false;
    uint64_t tid;
    for (const char *name; (name = directory_next(&reader, NULL)) != NULL;)
        if (text_parse_number(&name, name + strlen(name), 10, &tid))
            call_thread(call, (uint32_t)tid);
    return true;
}

/* Threads that have not parked yet can start others, so it goes on until the count holds. */
static void call_all_threads(struct roll_call *call)
{
    struct report *report = call->capture->report;
    for (unsigned round = 0; round < LISTING_ROUNDS && call->left_out == 0; round++) {
        call->earlier_count = report->thread_count;
        /* Our own list is far cheaper than /proc's and usually whole. It also serves in a jail,
         * and where /proc has the numbers of another PID namespace. */
        if (round == 0 && call->capture->parking == PARK_ALL)
            alternate_stack_list_threads(call_thread, call);
        else if (!call_listed_threads(call))
            REPORT_OMIT(report, "/proc could not be read, so threads may be missing.");
        await_threads(call->capture);
        size_t present = 0;
        for (size_t i = 0; i < report->thread_count; i++)
            present += call->capture->slots[i].state != SLOT_GONE;
        if (call->capture->parking != PARK_ALL || present == count_threads() ||
            (round > 0 && report->thread_count == call->earlier_count))
            break;
    }
    if (call->left_out > 0)
        REPORT_OMIT(report, "%zu threads were left out; there was room for %zu.", call->left_out,
                    call->capacity);
}

static size_t allocate_slots(struct capture *capture, size_t wanted)
{
    struct report *report = capture->report;
    for (size_t count = MIN(wanted, REPORT_THREAD_LIMIT); count > 0; count /= 2) {
        report->threads = arena_allocate(report->arena, count,
                                         sizeof(struct report_thread) + sizeof(struct thread_slot));
        if (report->threads) {
            capture->slots = (struct thread_slot *)(report->threads + count);
            return count;
        }
    }
    return 0;
}

static void drop_gone_threads(struct capture *capture)
{
    struct report *report = capture->report;
    size_t kept = 0;
    for (size_t i = 0; i < report->thread_count; i++) {
        if (capture->slots[i].state == SLOT_GONE)
            continue;
        if (kept < i) {
            memcpy(&capture->slots[kept], &capture->slots[i], sizeof *capture->slots);
            report->threads[kept] = report->threads[i];
            report->threads[kept].name = capture->slots[kept].name;
        }
        if (report->threads[kept].tid == (uint32_t)capture->subject_tid)
            report->crashed_thread = &report->threads[kept];
        kept++;
    }
    report->thread_count = kept;
}

void threads_capture(struct report *report, const struct thread_request *request)
{
    struct capture *capture = &current_capture;
    *capture = (struct capture){report, NULL, request->parking, request->subject_tid, -1};
    size_t count = count_threads();
    size_t wanted = count == 1 ? 1 : MAX(count, alternate_stack_count()) + ROOM_FOR_NEW_THREADS;
    struct roll_call call = {capture, allocate_slots(capture, wanted)};
    if (call.capacity > 0) {
        report->threads[report->thread_count++] = (struct report_thread){
            (uint32_t)kernel_tid(), capture->slots[0].name, request->own_registers};
        report->crashed_thread = &report->threads[0];
        describe_self(&capture->slots[0], &report->threads[0]);
    }
    if (call.capacity > 0 && count != 1) {
        if (capture->parking != PARK_NONE)
            private_signal_listen(PRIVATE_PARK, park);
        awaited = 0;
        parking = capture;
        call_all_threads(&call);
        drop_gone_threads(capture);
    }
    if (capture->tasks_fd >= 0)
        close(capture->tasks_fd);
}
