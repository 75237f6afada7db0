/* Traps after every instruction of some work, and compares the handler's walk with that of the
 * compiler's unwinder. With the argument "cfi" the handler has CFI, and otherwise none at all.
 * Prints the number of steps, of walks that were whole, and of walks with a wrong frame. */
#include "handler/walk/live_walk.h"

#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { DEPTH_LIMIT = 64, HANDLER_FRAMES = 2 };

static int steps, whole, wrong;

static void on_trap(int number, siginfo_t *info, void *context)
{
    static const int order[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    (void)number, (void)info;
    struct registers registers = {0};
    for (unsigned i = 0; i < sizeof order / sizeof *order; i++)
        registers_set(&registers, i,
                      (uint64_t)((ucontext_t *)context)->uc_mcontext.gregs[order[i]]);

    void *truth[DEPTH_LIMIT];
    uint64_t walked[DEPTH_LIMIT];
    size_t depth = (size_t)backtrace(truth, DEPTH_LIMIT) - HANDLER_FRAMES;
    size_t count = live_walk_self(&registers, &cpu_x86_64, walked, DEPTH_LIMIT, &(bool){false});
    bool is_true = count <= depth && memcmp(walked, truth + HANDLER_FRAMES, count * 8) == 0;
    steps++;
    whole += is_true && count == depth;
    wrong += !is_true;
}

static int compare(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* It passes through the PLT, lazy binding, the vDSO and a callback. */
__attribute__((noinline)) static void work(void)
{
    struct timespec resolution;
    char text[64];
    char *words[] = {text, "pear", "apple"};
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution); /* reading a clock retries at each tick */
    snprintf(text, sizeof text, "%d %s", steps > 0, words[1]);
    qsort(words, 3, sizeof *words, compare);
}

/* Inline, this would move the stack behind the back of the CFI. */
void toggle_trap_flag(void);
__asm__(".text\ntoggle_trap_flag: .cfi_startproc\n pushfq\n .cfi_adjust_cfa_offset 8\n"
        "xorq $0x100, (%rsp)\n popfq\n .cfi_adjust_cfa_offset -8\n ret\n .cfi_endproc");

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "cfi") == 0)
        live_walk_prepare();
    void *first_use;
    backtrace(&first_use, 1);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    int first_free = dup(0);
    close(first_free);
    toggle_trap_flag();
    work();
    toggle_trap_flag();
    printf("%d %d %d\n", steps, whole, wrong);
    return dup(0) != first_free;
}
