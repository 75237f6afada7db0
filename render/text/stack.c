#include "render/text/sections.h"

#include "analysis/frames.h"
#include "analysis/recursion.h"
#include "base/macros.h"
#include "base/text.h"
#include "render/source.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

enum {
    NAME_COLUMN_LIMIT = 40,
    INNER_ROWS = 64, /* of a stack that does not fold, unless the view is full... */
    OUTER_ROWS = 16, /* ...and of its other end */
};

struct stack_table {
    struct text_output *output;
    struct printer *printer;
    const struct analysis_thread *thread;
    const struct stack *stack;
    const struct inspection *inspection;
    size_t gap; /* the first frame after the omitted ones, or else the frame count */
    size_t name_width, number_width;
    bool wants_source; /* until a frame's has been shown */
};

static uint64_t frame_number(const struct stack_table *table, size_t index)
{
    return index + (index >= table->gap ? table->stack->omitted : 0);
}

static bool is_related(const struct stack_table *table)
{
    return view_is_related(table->output->analysis, table->thread);
}

static const char *frame_name(const struct analysis_frame *frame)
{
    if (frame->machine->flags & FRAME_TRAMPOLINE)
        return "<signal handler called>";
    return frame->function ? frame->function : frame->is_jit ? "<jit code>" : "??";
}

static void write_location(struct printer *printer, const struct analysis_frame *frame,
                           enum printer_style style)
{
    const struct report_module *module = frame->module;
    char path[PATH_MAX];
    if (frame->file) {
        uint32_t line = frame->line ? frame->line : frame->caveats.near_line;
        printer_write(printer, style, "%s", frame_normal_path(frame, path));
        if (line)
            printer_write(printer, style, ":%" PRIu32, line);
        if (module && !module->is_executable)
            printer_write(printer, STYLE_DIM, "  (%s)", text_base_name(module->path));
    } else if (module) {
        printer_write(printer, style, "%s+0x%" PRIx64, text_base_name(module->path),
                      frame->machine->pc - module->range.start);
    } else {
        printer_write(printer, style, "0x%" PRIx64, frame->machine->pc);
    }
}

static void write_frame_notes(struct printer *printer, const struct analysis_frame *frame)
{
    static const char *const methods[TRUST_COUNT] = {
        [TRUST_RETURN_STACK] = "from the return stack",
        [TRUST_FRAME_POINTER] = "by frame pointer",
        [TRUST_TROLL_VALID] = "by trolling: valid",
        [TRUST_TROLL_LIKELY] = "by trolling: likely, so it may be wrong",
    };
    uint8_t trust = frame->machine->trust;
    if (frame->inlined)
        printer_put(printer, STYLE_DIM, "  inlined");
    if (frame->caveats.near_line)
        printer_put(printer, STYLE_DIM, "  approximate line");
    if (frame->caveats.is_folded && !frame->inlined)
        printer_put(printer, STYLE_DIM, "  or an identical function");
    if (frame->caveats.is_unverified)
        printer_put(printer, STYLE_WARNING, "  unverified");
    if (frame->is_jit && frame->function)
        printer_put(printer, STYLE_DIM, "  jit");
    if (trust < TRUST_COUNT && methods[trust])
        printer_write(printer, trust >= TRUST_TROLL_VALID ? STYLE_WARNING : STYLE_DIM, "  %s",
                      methods[trust]);
}

static void write_variables(const struct stack_table *table, size_t index)
{
    const struct inspected_scope *scope =
        inspection_find_scope(table->inspection, table->thread, index);
    for (size_t i = 0; scope && i < scope->variable_count; i++) {
        const struct inspected_variable *variable = &scope->variables[i];
        printer_write(table->printer, STYLE_DIM, "        %s ",
                      variable->is_argument ? "arg  " : "local");
        printer_line(table->printer, variable->state == VALUE_KNOWN ? STYLE_PLAIN : STYLE_DIM,
                     "%s = %s", variable->name, variable->value);
    }
    if (scope && scope->omitted > 0)
        printer_line(table->printer, STYLE_DIM, "        and %zu more variables", scope->omitted);
}

static void write_excerpt(struct printer *printer, const struct source_excerpt *excerpt,
                          uint32_t line)
{
    for (uint32_t i = 0; i < excerpt->count; i++) {
        bool current = excerpt->first_line + i == line;
        printer_line(printer, current ? STYLE_PLAIN : STYLE_DIM, "    %c %5" PRIu32 " |%s%s",
                     current ? '>' : ' ', excerpt->first_line + i, excerpt->lines[i][0] ? " " : "",
                     excerpt->lines[i]);
    }
    if (excerpt->is_newer_than_module)
        printer_line(printer, STYLE_WARNING,
                     "        (this file is newer than the program, so its lines may have moved)");
}

static void write_source(struct stack_table *table, const struct analysis_frame *frame)
{
    struct source_excerpt excerpt;
    unsigned radius = table->output->view->context ? SOURCE_RADIUS_LIMIT : 0;
    enum source_result result = source_read(table->output->analysis, frame, radius, &excerpt);
    table->wants_source = result == SOURCE_MISSING;
    if (result == SOURCE_CHANGED)
        printer_line(table->printer, STYLE_DIM, "        (this file has changed since the crash)");
    if (result == SOURCE_FOUND)
        write_excerpt(table->printer, &excerpt, frame->line);
}

static void write_frame(struct stack_table *table, size_t index)
{
    const struct analysis_frame *frame = &table->thread->frames[index];
    bool dim = frame->is_machinery;
    printer_write(table->printer, dim ? STYLE_DIM : STYLE_PLAIN, "  #%-*" PRIu64 " ",
                  (int)table->number_width, frame_number(table, index));
    printer_column(table->printer, dim ? STYLE_DIM : STYLE_BOLD, frame_name(frame),
                   table->name_width);
    printer_put(table->printer, STYLE_PLAIN, "  ");
    if (frame->machine->pc == 0 && is_related(table))
        printer_put(table->printer, STYLE_DIM, "at an address where one library replaced another");
    else
        write_location(table->printer, frame, dim ? STYLE_DIM : STYLE_PATH);
    write_frame_notes(table->printer, frame);
    printer_end_line(table->printer);
    if (table->wants_source)
        write_source(table, frame);
    if (!dim)
        write_variables(table, index);
}

static void write_fold(const struct stack_table *table, size_t first, struct recursion_run run)
{
    uint64_t number = frame_number(table, first);
    if (run.period == 1)
        printer_line(table->printer, STYLE_WARNING,
                     "  ... recursion: #%" PRIu64 " repeats %zu more times", number, run.repeats);
    else
        printer_line(table->printer, STYLE_WARNING,
                     "  ... recursion: #%" PRIu64 " to #%" PRIu64 " repeat %zu more times", number,
                     number + run.period - 1, run.repeats);
}

/* Writes frames from `at` to `end`, folded, and stops early once it has used `row_limit` rows.
 * Returns where it stopped. */
static size_t write_folded(struct stack_table *table, size_t at, size_t end, size_t row_limit)
{
    for (size_t used = 0; at < end && used < row_limit;) {
        struct recursion_run run = recursion_find_run(table->thread->frames + at, end - at);
        size_t shown = MAX(run.period, 1U);
        for (size_t i = 0; i < shown; i++)
            write_frame(table, at + i);
        if (run.repeats > 0)
            write_fold(table, at, run);
        at += shown * (run.repeats + 1);
        used += shown;
    }
    return at;
}

static void write_frames(struct stack_table *table)
{
    size_t count = table->thread->frame_count;
    size_t row_limit = table->output->view->full ? SIZE_MAX : INNER_ROWS;
    size_t at = write_folded(table, 0, table->gap, row_limit);
    if (at == table->gap && at < count) {
        printer_line(table->printer, STYLE_WARNING, "  ... %" PRIu32 " frames were not kept",
                     table->stack->omitted);
        at = write_folded(table, at, count, row_limit);
    }
    if (count - at > 2 * (size_t)OUTER_ROWS) {
        size_t resumed = count - OUTER_ROWS;
        printer_line(table->printer, STYLE_WARNING,
                     "  ... %" PRIu64 " more frames; --full shows those that were kept",
                     frame_number(table, resumed) - frame_number(table, at));
        at = resumed;
    }
    write_folded(table, at, count, SIZE_MAX);
}

static void write_stop_reason(const struct stack_table *table)
{
    static const char *const reasons[STOP_COUNT] = {
        [STOP_NOT_WALKED] = "this stack was not walked",
        [STOP_LOST] = "the walk lost its way here: the callers are unknown",
        [STOP_UNREADABLE] = "the rest of the stack's memory is not in the report",
        [STOP_NO_REGISTERS] = "this thread's registers could not be captured",
        [STOP_UNKNOWN_CPU] = "stacks of this CPU cannot be walked",
        [STOP_LIMIT] = "the walk stopped at its limit of frames or time",
    };
    if (table->stack->stop_reason == STOP_LIMIT && is_related(table))
        printer_line(table->printer, STYLE_DIM, "  (its callers were not recorded)");
    else if (table->stack->stop_reason < STOP_COUNT && reasons[table->stack->stop_reason])
        printer_line(table->printer, STYLE_WARNING, "  (%s)", reasons[table->stack->stop_reason]);
}

static void write_overwritten_return(const struct stack_table *table)
{
    const struct overwritten_return *overwritten = &table->stack->overwritten;
    size_t index = frames_find_machine_frame(table->thread, overwritten->frame);
    if (!overwritten->detected || index == table->thread->frame_count)
        return;
    printer_write(table->printer, STYLE_ERROR,
                  "  The return address of #%" PRIu64 " (%s) was overwritten: expected 0x%" PRIx64,
                  frame_number(table, index), frame_name(&table->thread->frames[index]),
                  overwritten->expected);
    if (!table->output->analysis->options.frames_only)
        printer_write(table->printer, STYLE_ERROR, ", found 0x%" PRIx64, overwritten->found);
    printer_end_line(table->printer);
}

static void measure_columns(struct stack_table *table)
{
    for (size_t i = 0; i < table->thread->frame_count; i++) {
        size_t width = printer_width(frame_name(&table->thread->frames[i]));
        if (width <= NAME_COLUMN_LIMIT)
            table->name_width = MAX(table->name_width, width);
    }
    for (uint64_t last = frame_number(table, MAX(table->thread->frame_count, 2U) - 1); last > 0;
         last /= 10)
        table->number_width++;
}

void print_stack(struct text_output *output, const struct analysis_thread *thread,
                 const struct inspection *inspection)
{
    struct stack_table table = {output,     &output->printer,       thread, &thread->thread->stack,
                                inspection, frames_find_gap(thread)};
    table.wants_source = output->view->source && view_is_about_crash(output->analysis, thread);
    measure_columns(&table);
    write_frames(&table);
    write_stop_reason(&table);
    write_overwritten_return(&table);
}
