#include "render/text/sections.h"

#include "base/sort.h"
#include "base/text.h"
#include "report/mutex_wait.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum { LISTED_THREADS = 8 }; /* of a group, unless the view is full */

struct member {
    uint64_t stack_hash;
    size_t group_size, first; /* `first` is the group's lowest index */
    size_t index;
};

static struct mutex_wait find_wait(const struct text_output *output, size_t index)
{
    struct mutex_wait wait = mutex_wait_find(output->report, &output->report->threads[index]);
    return wait.holder_tid && !output->analysis->options.frames_only ? wait
                                                                     : (struct mutex_wait){0};
}

/* Threads that wait for different mutexes are listed apart. */
static uint64_t hash_stack(const struct text_output *output, size_t index)
{
    const struct stack *stack = &output->report->threads[index].stack;
    uint64_t ending[] = {stack->stop_reason, stack->omitted, stack->overwritten.detected,
                         find_wait(output, index).mutex};
    uint64_t hash = text_hash(TEXT_HASH_START, ending, sizeof ending);
    for (size_t i = 0; i < stack->count; i++) {
        hash = text_hash(hash, &stack->frames[i].pc, sizeof stack->frames[i].pc);
        hash = text_hash(hash, &stack->frames[i].trust, sizeof stack->frames[i].trust);
    }
    return hash;
}

static int compare_by_stack(const void *a, const void *b)
{
    const struct member *first = a, *second = b;
    return first->stack_hash != second->stack_hash
               ? SORT_ORDER(first->stack_hash, second->stack_hash)
               : SORT_ORDER(first->index, second->index);
}

/* Small groups come first, since a thread that differs from the rest matters most. */
static int compare_by_group(const void *a, const void *b)
{
    const struct member *first = a, *second = b;
    if (first->group_size != second->group_size)
        return SORT_ORDER(first->group_size, second->group_size);
    return first->first != second->first ? SORT_ORDER(first->first, second->first)
                                         : SORT_ORDER(first->index, second->index);
}

static void sort_into_groups(struct member *members, size_t count)
{
    qsort(members, count, sizeof *members, compare_by_stack);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && members[end].stack_hash == members[start].stack_hash)
            end++;
        for (size_t i = start; i < end; i++) {
            members[i].group_size = end - start;
            members[i].first = members[start].index;
        }
    }
    qsort(members, count, sizeof *members, compare_by_group);
}

static void write_members(struct text_output *output, const struct member *group)
{
    size_t count = group->group_size;
    size_t listed = output->view->full || count <= LISTED_THREADS ? count : LISTED_THREADS;
    printer_end_line(&output->printer);
    if (count == 1)
        printer_put(&output->printer, STYLE_BOLD, "Thread");
    else
        printer_write(&output->printer, STYLE_BOLD, "%zu threads with the same stack:", count);
    for (size_t i = 0; i < listed; i++) {
        const struct report_thread *thread = &output->report->threads[group[i].index];
        printer_write(&output->printer, STYLE_PLAIN, "%s %" PRIu32, i > 0 ? "," : "", thread->tid);
        if (thread->name[0])
            printer_write(&output->printer, STYLE_PLAIN, " \"%s\"", thread->name);
    }
    if (listed < count)
        printer_write(&output->printer, STYLE_PLAIN, " and %zu more", count - listed);
    printer_end_line(&output->printer);
}

static void write_group(struct text_output *output, const struct member *group)
{
    const struct analysis_thread *thread = &output->analysis->threads[group->index];
    struct inspection inspection;
    /* Each thread of a group has values of its own. */
    bool inspected =
        group->group_size == 1 && view_inspect(output->analysis, output->view, thread, &inspection);
    write_members(output, group);
    struct mutex_wait wait = find_wait(output, group->index);
    if (wait.holder_tid)
        printer_line(&output->printer, STYLE_PLAIN,
                     "  Waiting for the mutex at 0x%" PRIx64 ", which thread %" PRIu32 " holds.",
                     wait.mutex, wait.holder_tid);
    print_stack(output, thread, inspected ? &inspection : NULL);
}

void print_related_stacks(struct text_output *output)
{
    for (enum related_role role = RELATED_ROLE_COUNT; role-- > 0;) {
        const struct analysis_thread *related = output->analysis->related[role];
        const char *name = report_role_name(role);
        if (!related)
            continue;
        if (output->view->context)
            printer_end_line(&output->printer);
        printer_line(&output->printer, STYLE_BOLD, "%c%s by thread %" PRIu32 ":", toupper(name[0]),
                     name + 1, related->thread->tid);
        print_stack(output, related, NULL);
    }
}

void print_other_threads(struct text_output *output)
{
    const struct report *report = output->report;
    struct member *members = ARENA_ARRAY(report->arena, struct member, report->thread_count + 1);
    size_t count = 0;
    for (size_t i = 0; members && i < report->thread_count; i++) {
        if (&report->threads[i] != report->crashed_thread)
            members[count++] = (struct member){hash_stack(output, i), .index = i};
    }
    if (count > 0)
        sort_into_groups(members, count);
    for (size_t i = 0; i < count; i += members[i].group_size)
        write_group(output, &members[i]);
}
