/* Expanding machine frames into one frame for each function. */
#include "analysis/resolver.h"

#include "base/printable.h"
#include "base/text.h"
#include "symbolizer/demangle.h"
#include "symbolizer/names/short_name.h"

#include <string.h>

/* Code that is in no symbol file may have been named by the application or by the handler. */
static void name_from_report(struct report *report, struct analysis_frame *frame)
{
    uint64_t address = frame_lookup_address(frame->machine);
    const struct report_code_name *name = report_find_code_name(report, address);
    const struct report_mapping *mapping = report_find_mapping(report, address);
    if (name && name->name[0]) {
        frame->function = printable_copy(report->arena, demangle_symbol(report->arena, name->name));
        frame->short_name =
            printable_copy(report->arena, short_name_from_symbol(report->arena, name->name));
    }
    /* A core that has lost its list of files has only the vDSO, and any code may be a file's. */
    bool knows_files = report->module_count > 1 || report_executable(report);
    bool is_outside_modules = !frame->module && knows_files;
    frame->is_jit = name
                        ? name->is_jit
                        : is_outside_modules && mapping && (mapping->permissions & MAPPING_EXECUTE);
}

static bool is_in_data(const struct report *report, const struct frame *machine)
{
    const struct report_mapping *mapping = report_find_mapping(report, machine->pc);
    return (machine->flags & FRAME_EXACT_PC) && mapping &&
           !(mapping->permissions & MAPPING_EXECUTE);
}

static uint64_t identify(const struct analysis_frame *frame)
{
    return frame->function ? text_hash(TEXT_HASH_START, frame->function, strlen(frame->function))
                           : frame->machine->pc;
}

static size_t count_functions(const struct location *location)
{
    return location && location->position_count > 0 ? location->position_count : 1;
}

static void append_functions(const struct resolver *resolver, struct analysis_thread *thread,
                             const struct frame *machine)
{
    uint64_t address = frame_lookup_address(machine);
    struct location *location = resolver_find(resolver, address);
    if (location)
        location->in_use = true;
    const struct report_module *module = report_find_module(resolver->report, address);
    for (size_t i = 0, count = count_functions(location); i < count; i++) {
        struct source_position position = location && location->position_count > 0
                                              ? location->positions[i]
                                              : (struct source_position){0};
        struct analysis_frame *frame = &thread->frames[thread->frame_count++];
        *frame = (struct analysis_frame){machine,
                                         module,
                                         position.function,
                                         position.file,
                                         position.line,
                                         .short_name = position.short_name,
                                         .caveats = position.caveats,
                                         .inlined = i + 1 < count,
                                         .is_data = is_in_data(resolver->report, machine)};
        if (!frame->function && !frame->inlined)
            name_from_report(resolver->report, frame);
        if (!frame->short_name || !frame->function)
            frame->short_name = frame->function;
        frame->identity = identify(frame);
    }
}

bool resolver_build_frames(const struct resolver *resolver, struct analysis_thread *thread)
{
    const struct stack *stack = &thread->thread->stack;
    size_t count = 0;
    for (size_t i = 0; i < stack->count; i++)
        count += count_functions(resolver_find(resolver, frame_lookup_address(&stack->frames[i])));
    thread->frames = ARENA_ARRAY(resolver->report->arena, struct analysis_frame, count + 1);
    for (size_t i = 0; thread->frames && i < stack->count; i++)
        append_functions(resolver, thread, &stack->frames[i]);
    return thread->frames != NULL;
}
