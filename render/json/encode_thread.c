#include "render/json/encode.h"

#include "analysis/frames.h"
#include "render/source.h"
#include "report/mutex_wait.h"

static json_t *encode_variables(const struct inspected_scope *scope)
{
    json_t *array = json_array();
    for (size_t i = 0; i < scope->variable_count; i++) {
        const struct inspected_variable *variable = &scope->variables[i];
        json_t *item = json_object();
        item = encode_put(item, "name", encode_text(variable->name));
        item = encode_put(item, "type", encode_text(variable->type));
        item = encode_put(item, "value", encode_text(variable->value));
        item = encode_put(item, "state", encode_text(value_state_name(variable->state)));
        array =
            encode_append(array, encode_put(item, "argument", json_boolean(variable->is_argument)));
    }
    return array;
}

static json_t *encode_excerpt(const struct source_excerpt *excerpt)
{
    json_t *array = json_array();
    for (uint32_t i = 0; i < excerpt->count; i++) {
        json_t *item = encode_put(json_object(), "line", json_integer(excerpt->first_line + i));
        array = encode_append(array, encode_put(item, "text", encode_text(excerpt->lines[i])));
    }
    return array;
}

static json_t *encode_frame(const struct analysis_frame *frame)
{
    const struct report_module *module = frame->module;
    uint64_t pc = frame->machine->pc;
    json_t *item = encode_put(json_object(), "pc", encode_address(pc));
    item = encode_put(item, "module", encode_text(module ? module->path : NULL));
    item =
        encode_put(item, "offset", module ? encode_address(pc - module->range.start) : json_null());
    item = encode_put(item, "trust", encode_text(frame_trust_name(frame->machine->trust)));
    item = encode_put(item, "function", encode_text(frame->function));
    item = encode_put(item, "file", encode_text(frame->file));
    item = encode_put(item, "line", encode_optional_number(frame->line));
    item = encode_put(item, "inlined", json_boolean(frame->inlined));
    if (frame->caveats.near_line)
        item = encode_put(item, "near_line", json_integer(frame->caveats.near_line));
    if (frame->caveats.is_folded)
        item = encode_put(item, "folded", json_true());
    if (frame->caveats.is_unverified)
        item = encode_put(item, "unverified", json_true());
    if (frame->is_machinery)
        item = encode_put(item, "machinery", json_true());
    if (frame->is_jit)
        item = encode_put(item, "jit", json_true());
    if (frame->machine->flags & FRAME_TRAMPOLINE)
        item = encode_put(item, "signal_trampoline", json_true());
    return item;
}

static json_t *encode_frames(const struct analysis *analysis, const struct analysis_thread *thread,
                             bool wants_source, const struct inspection *inspection)
{
    json_t *array = json_array();
    for (size_t i = 0; i < thread->frame_count; i++) {
        json_t *item = encode_frame(&thread->frames[i]);
        if (&thread->frames[i] == analysis->culprit)
            item = encode_put(item, "culprit", json_true());
        struct source_excerpt excerpt;
        enum source_result source =
            wants_source ? source_read(analysis, &thread->frames[i], SOURCE_RADIUS_LIMIT, &excerpt)
                         : SOURCE_MISSING;
        wants_source &= source == SOURCE_MISSING;
        if (source == SOURCE_FOUND)
            item = encode_put(item, "source", encode_excerpt(&excerpt));
        const struct inspected_scope *scope = inspection_find_scope(inspection, thread, i);
        if (scope)
            item = encode_put(item, "variables", encode_variables(scope));
        array = encode_append(array, item);
    }
    return array;
}

static json_t *encode_registers(const struct inspection *inspection)
{
    json_t *array = json_array();
    for (size_t i = 0; i < inspection->register_count; i++) {
        const struct inspected_register *slot = &inspection->registers[i];
        json_t *item = encode_put(json_object(), "name", encode_text(slot->name));
        item = encode_put(item, "value", encode_address(slot->value));
        array = encode_append(
            array, encode_put(item, "points_into", encode_optional_text(slot->points_into)));
    }
    return array;
}

static json_t *encode_instructions(const struct inspection *inspection)
{
    json_t *array = json_array();
    for (size_t i = 0; i < inspection->instruction_count; i++) {
        const struct inspected_instruction *instruction = &inspection->instructions[i];
        json_t *item = encode_put(json_object(), "address", encode_address(instruction->address));
        item = encode_put(item, "bytes", encode_text(instruction->bytes));
        item = encode_put(item, "text", encode_text(instruction->text));
        array = encode_append(array,
                              encode_put(item, "current", json_boolean(instruction->is_current)));
    }
    return array;
}

static json_t *encode_gap(const struct analysis_thread *thread)
{
    json_t *item = encode_put(json_object(), "count", json_integer(thread->thread->stack.omitted));
    return encode_put(item, "before", json_integer((json_int_t)frames_find_gap(thread)));
}

static json_t *encode_overwritten(const struct analysis_thread *thread, bool frames_only)
{
    const struct overwritten_return *overwritten = &thread->thread->stack.overwritten;
    size_t index = frames_find_machine_frame(thread, overwritten->frame);
    const char *function = index < thread->frame_count ? thread->frames[index].function : NULL;
    json_t *item = encode_put(json_object(), "frame", json_integer((json_int_t)index));
    item = encode_put(item, "function", encode_text(function));
    item = encode_put(item, "expected", encode_address(overwritten->expected));
    return encode_put(item, "found",
                      frames_only ? json_null() : encode_address(overwritten->found));
}

static json_t *encode_mutex_wait(struct mutex_wait wait)
{
    json_t *item = encode_put(json_object(), "mutex", encode_address(wait.mutex));
    return encode_put(item, "holder_tid", json_integer(wait.holder_tid));
}

json_t *encode_thread(const struct analysis *analysis, const struct view_options *view,
                      const struct analysis_thread *thread)
{
    const struct stack *stack = &thread->thread->stack;
    bool is_crashed = thread == analysis->crashed_thread;
    struct inspection inspection;
    bool inspected =
        (is_crashed || view->threads) && view_inspect(analysis, view, thread, &inspection);
    json_t *item = encode_put(json_object(), "tid", json_integer(thread->thread->tid));
    item = encode_put(item, "name", encode_text(thread->thread->name));
    item = encode_put(item, "crashed", json_boolean(is_crashed));
    item = encode_put(item, "stop_reason", encode_text(stop_reason_name(stack->stop_reason)));
    item = encode_put(item, "frames",
                      encode_frames(analysis, thread, is_crashed && view->source,
                                    inspected ? &inspection : NULL));
    struct mutex_wait wait = mutex_wait_find(analysis->report, thread->thread);
    if (wait.holder_tid && !analysis->options.frames_only)
        item = encode_put(item, "waits_for", encode_mutex_wait(wait));
    if (stack->omitted > 0)
        item = encode_put(item, "omitted_frames", encode_gap(thread));
    if (stack->overwritten.detected)
        item = encode_put(item, "overwritten_return",
                          encode_overwritten(thread, analysis->options.frames_only));
    if (inspected) {
        item = encode_put(item, "registers", encode_registers(&inspection));
        item = encode_put(item, "instructions", encode_instructions(&inspection));
    }
    return item;
}

json_t *encode_related_stacks(const struct analysis *analysis, const struct view_options *view)
{
    json_t *array = json_array();
    for (enum related_role role = 0; role < RELATED_ROLE_COUNT; role++) {
        const struct analysis_thread *related = analysis->related[role];
        if (!related)
            continue;
        json_t *item = encode_put(json_object(), "role", encode_text(report_role_name(role)));
        item = encode_put(item, "tid", json_integer(related->thread->tid));
        item = encode_put(item, "stop_reason",
                          encode_text(stop_reason_name(related->thread->stack.stop_reason)));
        item = encode_put(item, "frames", encode_frames(analysis, related, view->source, NULL));
        array = encode_append(array, item);
    }
    return array;
}
