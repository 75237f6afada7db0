/* Preloaded before the handler, this interrupts a program at random instants. Each time it takes
 * the true stack from the compiler's unwinder, and makes three copies of the process crash at that
 * very instruction: with all CFI, without one function's, and without any but the C library's.
 *
 * It stops after each copy, for accuracy.py to take the dump, having written to standard error:
 *     sample FDE_ADDRESS PC... */
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

enum { DEPTH_LIMIT = 1000, FATAL_SIGNAL = SIGSYS };
enum mode { ALL_CFI, ONE_FUNCTION_WITHHELD, PROGRAM_WITHHELD, MODE_COUNT };

const void *_Unwind_Find_FDE(void *pc, void *bases[3]);

static struct sigaction crash_handler;
static timer_t timer;
static unsigned seed;
static long mean_interval;
static uintptr_t truth[DEPTH_LIMIT];
static size_t depth;

static void arm(void)
{
    struct itimerspec next = {.it_value.tv_nsec = 50000 + rand_r(&seed) % (2 * mean_interval)};
    timer_settime(timer, 0, &next, NULL);
}

static _Unwind_Reason_Code record(struct _Unwind_Context *context, void *unused)
{
    (void)unused;
    int is_interrupted;
    uintptr_t pc = _Unwind_GetIPInfo(context, &is_interrupted);
    if (pc != 0 && (depth > 0 || is_interrupted))
        truth[depth++] = pc;
    return depth < DEPTH_LIMIT ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void erase_word(uintptr_t address)
{
    int memory = open("/proc/self/mem", O_WRONLY);
    if (pwrite(memory, &(uint32_t){0}, 4, (off_t)address) != 4)
        _exit(EXIT_FAILURE);
    close(memory);
}

static int erase_table(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    const char *name = module->dlpi_name;
    if (strstr(name, "/libc.so") || strstr(name, "/ld-linux") || strstr(name, "vdso"))
        return 0;
    for (int i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_GNU_EH_FRAME)
            erase_word(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
    return 0;
}

/* The signal stays pending until this handler returns to the interrupted instruction. */
static void prepare_crash(enum mode mode, uintptr_t fde)
{
    enum { FDE_RANGE_OFFSET = 12 };
    if (mode == ONE_FUNCTION_WITHHELD)
        erase_word(fde + FDE_RANGE_OFFSET);
    else if (mode == PROGRAM_WITHHELD)
        dl_iterate_phdr(erase_table, NULL);
    sigaction(FATAL_SIGNAL, &crash_handler, NULL);
    kill(getpid(), FATAL_SIGNAL);
}

static bool announce(uintptr_t fde)
{
    static char line[20 * (DEPTH_LIMIT + 8)];
    int length = sprintf(line, "\nsample %lx", fde);
    for (size_t i = 0; i < depth; i++)
        length += sprintf(line + length, " %lx", truth[i]);
    line[length++] = '\n';
    return write(STDERR_FILENO, line, (size_t)length) == length;
}

static void sample(int number)
{
    (void)number;
    depth = 0;
    _Unwind_Backtrace(record, NULL);
    void *bases[3];
    size_t chosen = depth > 1 ? (size_t)rand_r(&seed) % depth : 0;
    uintptr_t fde = (uintptr_t)_Unwind_Find_FDE((void *)(truth[chosen] - (chosen > 0)), bases);

    bool is_usable = fde != 0 && depth > 1 && depth < DEPTH_LIMIT && announce(fde);
    for (enum mode mode = ALL_CFI; is_usable && mode < MODE_COUNT; mode++) {
        /* With no exit signal, so that the program never notices the copy. */
        long copy = syscall(SYS_clone, 0, 0, 0, 0, 0);
        if (copy == 0) {
            prepare_crash(mode, fde);
            return;
        }
        waitpid((pid_t)copy, NULL, (int)__WALL);
        kill(getpid(), SIGSTOP);
    }
    arm();
}

__attribute__((constructor)) static void start(void)
{
    const char *settings = getenv("SAMPLER");
    if (!settings || sscanf(settings, "%u %ld", &seed, &mean_interval) != 2)
        return;
    unsetenv("LD_PRELOAD");
    _Unwind_Backtrace(record, NULL); /* its first use is not signal-safe */
    sigaction(FATAL_SIGNAL, NULL, &crash_handler);

    struct sigaction action = {.sa_handler = sample, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    sigaction(SIGRTMIN + 5, &action, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN + 5};
    event._sigev_un._tid = gettid();
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    arm();
}
