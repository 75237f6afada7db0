/* sampler.c for a program under qemu-user, where each crash is costly. At random instants it makes
 * one copy of the process crash, without any unwind table but the C library's.
 *
 * It stops after each copy, for accuracy_arm.py to take the dump. */
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { FATAL_SIGNAL = SIGSYS };

static struct sigaction crash_handler;
static timer_t timer;
static unsigned seed;
static long mean_interval;

static void arm(void)
{
    struct itimerspec next = {.it_value.tv_nsec = 50000 + rand_r(&seed) % (2 * mean_interval)};
    timer_settime(timer, 0, &next, NULL);
}

static int hide_tables(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (strstr(module->dlpi_name, "/libc.so") || strstr(module->dlpi_name, "/ld-linux"))
        return 0;
    ElfW(Phdr) *headers = (ElfW(Phdr) *)module->dlpi_phdr;
    mprotect((void *)((uintptr_t)headers & -(uintptr_t)getpagesize()), 1,
             PROT_READ | PROT_WRITE | PROT_EXEC);
    for (int i = 0; i < module->dlpi_phnum; i++)
        if (headers[i].p_type == PT_GNU_EH_FRAME || headers[i].p_type == PT_ARM_EXIDX)
            headers[i].p_type = PT_NULL;
    return 0;
}

/* In the copy, the signal stays pending until this returns to the interrupted instruction. */
static void sample(int number)
{
    (void)number;
    long copy = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (copy == 0) {
        dl_iterate_phdr(hide_tables, NULL);
        sigaction(FATAL_SIGNAL, &crash_handler, NULL);
        kill(getpid(), FATAL_SIGNAL);
        return;
    }
    waitpid((pid_t)copy, NULL, 0);
    kill(getpid(), SIGSTOP);
    arm();
}

__attribute__((constructor)) static void start(void)
{
    const char *settings = getenv("SAMPLER");
    if (!settings || sscanf(settings, "%u %ld", &seed, &mean_interval) != 2)
        return;
    unsetenv("LD_PRELOAD");
    sigaction(FATAL_SIGNAL, NULL, &crash_handler);
    struct sigaction action = {.sa_handler = sample, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    sigaction(SIGRTMIN + 5, &action, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN + 5};
    timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer);
    arm();
}
