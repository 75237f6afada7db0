#include "analysis/frames.h"

#include "analysis/resolver.h"
#include "base/macros.h"
#include "base/printable.h"
#include "base/text.h"
#include "symbolizer/demangle.h"

#include <inttypes.h>
#include <string.h>

/* For code that no file names: the application or the handler may have. */
static void name_from_report(struct report *report, struct analysis_frame *frame)
{
    uint64_t address = frame_lookup_address(frame->machine);
    const struct report_code_name *name = report_find_code_name(report, address);
    const struct report_mapping *mapping = report_find_mapping(report, address);
    if (name && name->name[0])
        frame->function = printable_copy(report->arena, demangle_symbol(report->arena, name->name));
    frame->is_jit =
        name ? name->is_jit : !frame->module && mapping && (mapping->permissions & MAPPING_EXECUTE);
}

static uint64_t identify(const struct analysis_frame *frame)
{
    return frame->function ? text_hash(TEXT_HASH_START, frame->function, strlen(frame->function))
                           : frame->machine->pc;
}

static size_t count_functions(const struct location *location)
{
    return location && location->place_count > 0 ? location->place_count : 1;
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
        struct place place =
            location && location->place_count > 0 ? location->places[i] : (struct place){0};
        struct analysis_frame *frame = &thread->frames[thread->frame_count++];
        *frame = (struct analysis_frame){machine,    module,     place.function,
                                         place.file, place.line, .inlined = i + 1 < count};
        if (!frame->function && !frame->inlined)
            name_from_report(resolver->report, frame);
        frame->identity = identify(frame);
    }
}

bool frames_build(const struct resolver *resolver, struct analysis_thread *thread)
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

const char *frame_label(struct arena *arena, const struct analysis_frame *frame)
{
    if (frame->function)
        return frame->function;
    if (frame->module)
        return printable_format(arena, "%s+0x%" PRIx64, text_base_name(frame->module->path),
                                frame->machine->pc - frame->module->range.start);
    return frame->is_jit ? "<jit code>" : printable_format(arena, "0x%" PRIx64, frame->machine->pc);
}

const char *frames_find_machinery(const struct analysis_thread *thread, const char *part)
{
    for (size_t i = 0; i < thread->frame_count && thread->frames[i].is_machinery; i++) {
        if (thread->frames[i].function && strstr(thread->frames[i].function, part))
            return thread->frames[i].function;
    }
    return NULL;
}

size_t frames_find_host(const struct analysis_thread *thread, uint32_t machine_index)
{
    size_t i = 0;
    for (uint32_t hosts = 0; i < thread->frame_count; i++) {
        if (!thread->frames[i].inlined && hosts++ == machine_index)
            break;
    }
    return i;
}

size_t frames_find_gap(const struct analysis_thread *thread)
{
    const struct stack *stack = &thread->thread->stack;
    if (stack->omitted == 0 || stack->omitted_at == 0 || stack->omitted_at >= stack->count)
        return thread->frame_count;
    return MIN(frames_find_host(thread, stack->omitted_at - 1) + 1, thread->frame_count);
}

const struct inspected_scope *frames_find_scope(const struct analysis_thread *thread, size_t index,
                                                const struct inspection *inspection)
{
    const struct frame *machine = thread->frames[index].machine;
    uint32_t depth = 0;
    while (depth < index && thread->frames[index - depth - 1].machine == machine)
        depth++;
    return inspection ? inspection_find_scope(
                            inspection, (uint32_t)(machine - thread->thread->stack.frames), depth)
                      : NULL;
}
