/* accuracy-walk FOLDER DUMP: prints the crashed thread's stack as the handler
 * stored it, and then that stack as `faultline show` has it with the binaries in FOLDER, and last
 * a walk that ignores the stored one, as of a core. */
#include "analysis/walk/offline_walk.h"
#include "report/load.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void print_stack(const struct stack *stack)
{
    printf("%s", stop_reason_name(stack->stop_reason));
    for (uint32_t i = 0; i < stack->count; i++)
        printf(" %" PRIx64 ":%s", stack->frames[i].pc, frame_trust_name(stack->frames[i].trust));
    putchar('\n');
}

int main(int argc, char **argv)
{
    struct faultline_error error = {.message = "usage: accuracy-walk FOLDER DUMP"};
    struct report *report = argc == 3 ? report_load(argv[2], &error) : NULL;
    struct symbols_search search = {.paths = (const char *const *)argv + 1, .path_count = 1};
    struct symbols *symbols = report ? symbols_open(&search, &error) : NULL;
    if (!symbols || !report->crashed_thread) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }
    print_stack(&report->crashed_thread->stack);
    bool walked = offline_walk_threads(report, symbols);
    print_stack(&report->crashed_thread->stack);
    report->crashed_thread->stack = (struct stack){0};
    walked &= offline_walk_threads(report, symbols);
    print_stack(&report->crashed_thread->stack);
    symbols_close(symbols);
    report_free(report);
    return walked ? EXIT_SUCCESS : EXIT_FAILURE;
}
