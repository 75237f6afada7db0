/* Which threads wait for each other's mutexes. */
#include "analysis/diagnosis/rules.h"

#include "base/printable.h"
#include "base/sort.h"
#include "base/text.h"
#include "report/mutex_wait.h"

#include <inttypes.h>
#include <stdlib.h>

/* How many waits of the report's own thread, and how many threads of a cycle, are spelled out. */
enum { LISTED_WAITS = 3, LISTED_THREADS = 16 };

/* A thread in the wait-for graph. Each waits for at most one other. */
struct node {
    const struct report_thread *thread;
    struct mutex_wait wait;
    struct node *holder;      /* NULL if it does not wait, or the holder is not in the report */
    const struct node *visit; /* the start of the search that first reached it */
};

struct graph {
    struct node *nodes; /* by thread id */
    size_t count;
};

static int compare_tids(const void *a, const void *b)
{
    const struct node *first = a, *second = b;
    return SORT_ORDER(first->thread->tid, second->thread->tid);
}

static struct node *find_node(struct graph graph, uint32_t tid)
{
    struct node wanted = {&(struct report_thread){.tid = tid}};
    return tid ? bsearch(&wanted, graph.nodes, graph.count, sizeof wanted, compare_tids) : NULL;
}

static struct graph build_graph(const struct report *report)
{
    struct graph graph = {ARENA_ARRAY(report->arena, struct node, report->thread_count + 1)};
    if (!graph.nodes)
        return graph;
    for (; graph.count < report->thread_count; graph.count++) {
        const struct report_thread *thread = &report->threads[graph.count];
        graph.nodes[graph.count] = (struct node){thread, mutex_wait_find(report, thread)};
    }
    qsort(graph.nodes, graph.count, sizeof *graph.nodes, compare_tids);
    for (size_t i = 0; i < graph.count; i++)
        graph.nodes[i].holder = find_node(graph, graph.nodes[i].wait.holder_tid);
    return graph;
}

/* Returns a thread of the cycle to which `start` leads, unless an earlier search has found it. */
static const struct node *find_cycle(struct node *start)
{
    struct node *node = start;
    if (!start || start->visit)
        return NULL;
    for (; node && !node->visit; node = node->holder)
        node->visit = start;
    return node && node->visit == start ? node : NULL;
}

static const char *thread_label(struct arena *arena, const struct node *node)
{
    const struct report_thread *thread = node->thread;
    return thread->name[0]
               ? printable_format(arena, "thread %" PRIu32 " \"%s\"", thread->tid, thread->name)
               : printable_format(arena, "thread %" PRIu32, thread->tid);
}

static const char *describe_cycle(struct arena *arena, const struct node *first)
{
    if (first->holder == first)
        return printable_format(arena, "%s waits for a mutex that it holds itself",
                                thread_label(arena, first));
    char buffer[PRINTABLE_FORMAT_LIMIT];
    struct text text = TEXT_IN(buffer);
    const struct node *node = first->holder;
    for (size_t listed = 1; node != first && listed < LISTED_THREADS; listed++, node = node->holder)
        text_format(&text, "%s, which waits for ", thread_label(arena, node));
    return printable_format(arena, "%s waits for %s%sthread %" PRIu32, thread_label(arena, first),
                            buffer, node == first ? "" : "others, and the last of them for ",
                            first->thread->tid);
}

static void describe_waits(const struct diagnosis_context *context, const struct node *start)
{
    struct arena *arena = context->report->arena;
    const struct node *node = start;
    for (size_t i = 0; i < LISTED_WAITS && node && node->wait.holder_tid; i++) {
        const char *holder =
            node->holder
                ? thread_label(arena, node->holder)
                : printable_format(arena,
                                   "thread %" PRIu32 ", which has exited or is in another process",
                                   node->wait.holder_tid);
        add_evidence(context, "The mutex at 0x%" PRIx64 " is awaited by %s and held by %s.",
                     node->wait.mutex, thread_label(arena, node), holder);
        if (node->holder == start || node->holder == node)
            break;
        node = node->holder;
    }
}

/* A deadlock is the cause only of a hang whose thread is caught in it. Otherwise it is evidence:
 * a supervisor or the program's own watchdog may have sent the signal because of it. */
bool diagnose_deadlock(const struct diagnosis_context *context)
{
    const struct report *report = context->report;
    struct graph graph = context->frames_only ? (struct graph){0} : build_graph(report);
    if (graph.count == 0)
        return false;
    struct node *subject = find_node(graph, context->thread->thread->tid);
    const struct node *own_cycle = report->kind == REPORT_HANG ? find_cycle(subject) : NULL;
    describe_waits(context, subject);
    for (size_t i = 0; i < graph.count; i++) {
        const struct node *cycle = find_cycle(&graph.nodes[i]);
        if (cycle)
            add_evidence(context, "There is a deadlock: %s.", describe_cycle(report->arena, cycle));
    }
    return own_cycle && set_cause(context, report_kind_name(report->kind), "deadlock: %s%s%s",
                                  describe_cycle(report->arena, own_cycle),
                                  report->reason[0] ? "; " : "", report->reason);
}
