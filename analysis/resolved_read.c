#include "analysis/resolved.h"

#include "base/printable.h"
#include "base/text.h"
#include "store/listing/headline.h"
#include "symbolizer/names/short_name.h"

#include <string.h>

/* The rest of a line, whose bytes may be changed. */
struct fields {
    char *rest;
    bool failed;
};

static char *next_field(struct fields *fields)
{
    static char missing[1];
    fields->failed |= !fields->rest;
    return fields->rest ? strsep(&fields->rest, "\t") : missing;
}

static uint64_t next_number(struct fields *fields, uint64_t limit)
{
    const char *at = next_field(fields), *end = at + strlen(at);
    uint64_t value = 0;
    if (text_parse_number(&at, end, 16, &value) && at == end && value <= limit)
        return value;
    fields->failed = true;
    return 0;
}

static const char *next_optional_text(struct fields *fields, struct arena *arena)
{
    const char *text = printable_copy(arena, next_field(fields));
    return text[0] ? text : NULL;
}

/* What has been read so far. None of it is used unless the last line is reached. */
struct resolved_file {
    struct report *report;
    struct headline headline;
    struct cause_key cause_key;
    struct evidence evidence, tail_call;
    struct location *locations;
    size_t location_count;
    struct stack *stacks; /* one for each thread; STOP_NOT_WALKED unless the file has its stack */
    bool *is_complete;    /* one for each module */
};

static bool parse_location(struct resolved_file *file, struct fields *fields)
{
    struct arena *arena = file->report->arena;
    uint64_t address = next_number(fields, UINT64_MAX - 1);
    size_t count = (size_t)next_number(fields, RESOLVED_INLINE_LIMIT);
    if (file->location_count > 0 && address < file->locations[file->location_count - 1].range.end)
        return false;
    struct location *location = ARENA_APPEND(arena, file->locations, file->location_count);
    struct source_position *positions = ARENA_ARRAY(arena, struct source_position, count + 1);
    if (!location || !positions)
        return false;
    *location = (struct location){{address, address + 1}, positions, count};
    for (size_t i = 0; i < count; i++) {
        positions[i].function = next_optional_text(fields, arena);
        positions[i].file = next_optional_text(fields, arena);
        positions[i].line = (uint32_t)next_number(fields, UINT32_MAX);
    }
    /* The first release stored no short names or caveats. */
    for (size_t i = 0; i < count; i++) {
        if (fields->rest)
            positions[i].short_name = next_optional_text(fields, arena);
        else if (positions[i].function)
            positions[i].short_name =
                printable_copy(arena, short_name_from_demangled(arena, positions[i].function));
    }
    for (size_t i = 0; i < count && fields->rest; i++) {
        positions[i].caveats.near_line = (uint32_t)next_number(fields, UINT32_MAX);
        positions[i].caveats.is_folded = next_number(fields, 1);
        positions[i].caveats.is_unverified = next_number(fields, 1);
    }
    return true;
}

static struct evidence next_evidence(struct fields *fields)
{
    uint64_t kind = next_number(fields, UINT64_MAX);
    struct evidence evidence = {kind < EVIDENCE_KIND_COUNT ? (enum evidence_kind)kind
                                                           : EVIDENCE_NONE};
    evidence.frame = next_number(fields, UINT64_MAX);
    for (size_t i = 0; i < COUNT(evidence.addresses); i++)
        evidence.addresses[i] = next_number(fields, UINT64_MAX - 1);
    return evidence;
}

static bool parse_grouping(struct resolved_file *file, struct fields *fields)
{
    file->cause_key.hash = next_number(fields, UINT64_MAX);
    file->cause_key.is_fingerprint = next_number(fields, 1);
    file->evidence = next_evidence(fields);
    if (fields->rest)
        file->tail_call = next_evidence(fields);
    return true;
}

static bool parse_stack(struct resolved_file *file, struct fields *fields)
{
    size_t index = (size_t)next_number(fields, REPORT_THREAD_LIMIT);
    if (index >= file->report->thread_count)
        return false;
    struct stack *stack = &file->stacks[index];
    stack->stop_reason = (enum stop_reason)next_number(fields, STOP_COUNT - 1);
    stack->count = (uint32_t)next_number(fields, STACK_FRAME_LIMIT);
    stack->omitted = (uint32_t)next_number(fields, UINT32_MAX);
    stack->omitted_at = (uint32_t)next_number(fields, stack->count);
    stack->frames = ARENA_ARRAY(file->report->arena, struct frame, stack->count + 1);
    for (size_t i = 0; stack->frames && i < stack->count; i++) {
        stack->frames[i].pc = next_number(fields, UINT64_MAX);
        stack->frames[i].sp = next_number(fields, UINT64_MAX);
        stack->frames[i].trust = (uint8_t)next_number(fields, TRUST_COUNT - 1);
        stack->frames[i].flags = (uint8_t)next_number(fields, UINT8_MAX);
    }
    return stack->frames != NULL;
}

static bool parse_complete_module(struct resolved_file *file, struct fields *fields)
{
    const struct report_module *module =
        report_find_module(file->report, next_number(fields, UINT64_MAX));
    if (module)
        file->is_complete[module - file->report->modules] = true;
    return true;
}

static bool parse_record(struct resolved_file *file, const char *type, struct fields *fields)
{
    if (strcmp(type, "at") == 0)
        return parse_location(file, fields);
    if (strcmp(type, "group") == 0)
        return parse_grouping(file, fields);
    if (strcmp(type, "stack") == 0)
        return parse_stack(file, fields);
    if (strcmp(type, "settled") == 0)
        return parse_complete_module(file, fields);
    return true; /* of a later release */
}

static bool parse_lines(struct resolved_file *file, char *lines)
{
    if (!headline_parse(file->report->arena, lines, strlen(lines), &file->headline) ||
        file->headline.time != file->report->time)
        return false;
    strsep(&lines, "\n");
    while (lines) {
        struct fields fields = {strsep(&lines, "\n")};
        const char *type = next_field(&fields);
        if (strcmp(type, "end") == 0)
            return true;
        if (!parse_record(file, type, &fields) || fields.failed)
            return false;
    }
    return false;
}

static void adopt(struct resolver *resolver, const struct resolved_file *file)
{
    struct report *report = resolver->report;
    resolver->resolved_cause = file->headline.cause;
    resolver->resolved_signature = file->headline.signature;
    resolver->resolved_stamp = file->headline.rules_stamp;
    resolver->cause_key = file->cause_key;
    resolver->evidence = file->evidence;
    resolver->tail_call = file->tail_call;
    resolver->locations = file->locations;
    resolver->location_count = file->location_count;
    for (size_t i = 0; i < report->module_count; i++)
        resolver->modules[i].is_complete = resolver->modules[i].was_complete =
            file->is_complete[i] && !resolver->options->untrusted && resolver->resolved_stamp != 0;
    for (size_t i = 0; i < report->thread_count && !resolver->options->frames_only; i++) {
        if (file->stacks[i].stop_reason == STOP_NOT_WALKED)
            continue;
        file->stacks[i].overwritten = report->threads[i].stack.overwritten;
        report->threads[i].stack = file->stacks[i];
        resolver->walked_again[i] = true;
    }
}

void resolved_read(struct resolver *resolver, const char *bytes, size_t size)
{
    struct report *report = resolver->report;
    if (size == 0 || size > RESOLVED_SIZE_LIMIT)
        return;
    struct resolved_file file = {
        .report = report,
        .stacks = ARENA_ARRAY(report->arena, struct stack, report->thread_count + 1),
        .is_complete = ARENA_ARRAY(report->arena, bool, report->module_count + 1),
    };
    char *lines = arena_copy(report->arena, bytes, size);
    if (lines && file.stacks && file.is_complete && parse_lines(&file, lines))
        adopt(resolver, &file);
}
