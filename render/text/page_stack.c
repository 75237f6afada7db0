#include "render/text/page.h"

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

struct stack_page {
    struct page *page;
    struct printer *printer;
    const struct analysis_thread *thread;
    const struct stack *stack;
    const struct inspection *inspection;
    size_t gap; /* the first frame after those that were not kept, or else the frame count */
    size_t name_width, number_width;
    bool wants_source; /* until a frame's has been shown */
};

static uint64_t frame_number(const struct stack_page *rows, size_t index)
{
    return index + (index >= rows->gap ? rows->stack->omitted : 0);
}

static const char *frame_name(const struct analysis_frame *frame)
{
    if (frame->machine->flags & FRAME_TRAMPOLINE)
        return "<signal handler called>";
    return frame->function ? frame->function : frame->is_jit ? "<jit code>" : "??";
}

/* Compilers join folders into the likes of "./csu/../sysdeps/start.c". */
static const char *tidy_path(const char *path, char tidy[PATH_MAX])
{
    struct text text = text_begin(tidy, PATH_MAX);
    size_t fixed = 0; /* the root, and the ".." parts that nothing before them undoes */
    for (const char *part = path, *end; *part; part = end) {
        end = part + strcspn(part, "/");
        end += *end == '/';
        bool is_parent = strncmp(part, "../", 3) == 0;
        if (is_parent && text.length > fixed) {
            do
                text.length--;
            while (text.length > fixed && tidy[text.length - 1] != '/');
        } else if (strncmp(part, "./", 2) != 0 && (*part != '/' || part == path)) {
            text_append(&text, part, (size_t)(end - part));
            fixed = is_parent || *part == '/' ? text.length : fixed;
        }
    }
    tidy[text.length] = '\0';
    return text.truncated ? path : tidy;
}

static void write_place(struct printer *printer, const struct analysis_frame *frame,
                        enum printer_style style)
{
    const struct report_module *module = frame->module;
    char path[PATH_MAX];
    if (frame->file && frame->line) {
        printer_write(printer, style, "%s:%" PRIu32, tidy_path(frame->file, path), frame->line);
        if (module && !module->is_executable)
            printer_write(printer, STYLE_DIM, "  (%s)", text_base_name(module->path));
    } else if (module) {
        printer_write(printer, style, "%s+0x%" PRIx64, text_base_name(module->path),
                      frame->machine->pc - module->range.start);
    } else {
        printer_write(printer, style, "0x%" PRIx64, frame->machine->pc);
    }
}

static void write_remarks(struct printer *printer, const struct analysis_frame *frame)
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
    if (frame->is_jit && frame->function)
        printer_put(printer, STYLE_DIM, "  jit");
    if (trust < TRUST_COUNT && methods[trust])
        printer_write(printer, trust >= TRUST_TROLL_VALID ? STYLE_DOUBT : STYLE_DIM, "  %s",
                      methods[trust]);
}

static void write_variables(const struct stack_page *rows, size_t index)
{
    const struct inspected_scope *scope = frames_find_scope(rows->thread, index, rows->inspection);
    for (size_t i = 0; scope && i < scope->variable_count; i++) {
        const struct inspected_variable *variable = &scope->variables[i];
        printer_write(rows->printer, STYLE_DIM, "        %s ",
                      variable->is_argument ? "arg  " : "local");
        printer_line(rows->printer, variable->state == VALUE_KNOWN ? STYLE_PLAIN : STYLE_DIM,
                     "%s = %s", variable->name, variable->value);
    }
    if (scope && scope->omitted > 0)
        printer_line(rows->printer, STYLE_DIM, "        and %zu more variables", scope->omitted);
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
        printer_line(printer, STYLE_DOUBT,
                     "        (this file is newer than the program, so its lines may have moved)");
}

static void write_source(struct stack_page *rows, const struct analysis_frame *frame)
{
    struct source_excerpt excerpt;
    unsigned radius = rows->page->view->context ? SOURCE_RADIUS_LIMIT : 0;
    enum source_result result = source_read(rows->page->analysis, frame, radius, &excerpt);
    rows->wants_source = result == SOURCE_MISSING;
    if (result == SOURCE_CHANGED)
        printer_line(rows->printer, STYLE_DIM, "        (this file has changed since the crash)");
    if (result == SOURCE_FOUND)
        write_excerpt(rows->printer, &excerpt, frame->line);
}

static void write_frame(struct stack_page *rows, size_t index)
{
    const struct analysis_frame *frame = &rows->thread->frames[index];
    bool dim = frame->is_machinery;
    printer_write(rows->printer, dim ? STYLE_DIM : STYLE_PLAIN, "  #%-*" PRIu64 " ",
                  (int)rows->number_width, frame_number(rows, index));
    printer_column(rows->printer, dim ? STYLE_DIM : STYLE_STRONG, frame_name(frame),
                   rows->name_width);
    printer_put(rows->printer, STYLE_PLAIN, "  ");
    write_place(rows->printer, frame, dim ? STYLE_DIM : STYLE_PATH);
    write_remarks(rows->printer, frame);
    printer_end_line(rows->printer);
    if (rows->wants_source)
        write_source(rows, frame);
    if (!dim)
        write_variables(rows, index);
}

static void write_fold(const struct stack_page *rows, size_t first, struct recursion_run run)
{
    uint64_t number = frame_number(rows, first);
    if (run.period == 1)
        printer_line(rows->printer, STYLE_DOUBT,
                     "  ... recursion: #%" PRIu64 " repeats %zu more times", number, run.repeats);
    else
        printer_line(rows->printer, STYLE_DOUBT,
                     "  ... recursion: #%" PRIu64 " to #%" PRIu64 " repeat %zu more times", number,
                     number + run.period - 1, run.repeats);
}

/* Writes frames from `at` to `end`, folded, and stops early once it has used `row_limit` rows.
 * Returns where it stopped. */
static size_t write_folded(struct stack_page *rows, size_t at, size_t end, size_t row_limit)
{
    for (size_t used = 0; at < end && used < row_limit;) {
        struct recursion_run run = recursion_find_run(rows->thread->frames + at, end - at);
        size_t shown = MAX(run.period, 1U);
        for (size_t i = 0; i < shown; i++)
            write_frame(rows, at + i);
        if (run.repeats > 0)
            write_fold(rows, at, run);
        at += shown * (run.repeats + 1);
        used += shown;
    }
    return at;
}

static void write_frames(struct stack_page *rows)
{
    size_t count = rows->thread->frame_count;
    size_t row_limit = rows->page->view->full ? SIZE_MAX : INNER_ROWS;
    size_t at = write_folded(rows, 0, rows->gap, row_limit);
    if (at == rows->gap && at < count) {
        printer_line(rows->printer, STYLE_DOUBT, "  ... %" PRIu32 " frames were not kept",
                     rows->stack->omitted);
        at = write_folded(rows, at, count, row_limit);
    }
    if (count - at > 2 * (size_t)OUTER_ROWS) {
        size_t resumed = count - OUTER_ROWS;
        printer_line(rows->printer, STYLE_DOUBT,
                     "  ... %" PRIu64 " more frames; --full shows those that were kept",
                     frame_number(rows, resumed) - frame_number(rows, at));
        at = resumed;
    }
    write_folded(rows, at, count, SIZE_MAX);
}

static void write_ending(const struct stack_page *rows)
{
    static const char *const endings[STOP_COUNT] = {
        [STOP_NOT_WALKED] = "this stack was not walked",
        [STOP_LOST] = "the walk lost its way here: the callers are unknown",
        [STOP_UNREADABLE] = "the rest of the stack's memory is not in the report",
        [STOP_NO_REGISTERS] = "this thread's registers could not be captured",
        [STOP_UNKNOWN_CPU] = "stacks of this CPU cannot be walked",
        [STOP_LIMIT] = "the walk stopped at its limit of frames or time",
    };
    if (rows->stack->stop_reason < STOP_COUNT && endings[rows->stack->stop_reason])
        printer_line(rows->printer, STYLE_DOUBT, "  (%s)", endings[rows->stack->stop_reason]);
}

static void write_overwritten_return(const struct stack_page *rows)
{
    const struct overwritten_return *overwritten = &rows->stack->overwritten;
    size_t index = frames_find_host(rows->thread, overwritten->frame);
    if (!overwritten->detected || index == rows->thread->frame_count)
        return;
    printer_write(rows->printer, STYLE_ALARM,
                  "  The return address of #%" PRIu64 " (%s) was overwritten: expected 0x%" PRIx64,
                  frame_number(rows, index), frame_name(&rows->thread->frames[index]),
                  overwritten->expected);
    if (!rows->page->analysis->options.frames_only)
        printer_write(rows->printer, STYLE_ALARM, ", found 0x%" PRIx64, overwritten->found);
    printer_end_line(rows->printer);
}

static void measure_columns(struct stack_page *rows)
{
    for (size_t i = 0; i < rows->thread->frame_count; i++) {
        size_t width = printer_width(frame_name(&rows->thread->frames[i]));
        if (width <= NAME_COLUMN_LIMIT)
            rows->name_width = MAX(rows->name_width, width);
    }
    for (uint64_t last = frame_number(rows, MAX(rows->thread->frame_count, 2U) - 1); last > 0;
         last /= 10)
        rows->number_width++;
}

void page_write_stack(struct page *page, const struct analysis_thread *thread,
                      const struct inspection *inspection)
{
    struct stack_page rows = {page,       &page->printer,         thread, &thread->thread->stack,
                              inspection, frames_find_gap(thread)};
    rows.wants_source = page->view->source && thread == page->analysis->crashed_thread;
    measure_columns(&rows);
    write_frames(&rows);
    write_ending(&rows);
    write_overwritten_return(&rows);
}
