#include "analysis/resolved.h"

#include "base/printable.h"
#include "base/text.h"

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

static const char *next_text(struct fields *fields, struct arena *arena)
{
    return printable_copy(arena, next_field(fields));
}

static const char *next_optional_text(struct fields *fields, struct arena *arena)
{
    const char *text = next_text(fields, arena);
    return text[0] ? text : NULL;
}

static bool parse_headline(struct arena *arena, struct fields *fields, struct headline *headline)
{
    if (strcmp(next_field(fields), RESOLVED_MAGIC) != 0)
        return false;
    headline->time = next_number(fields, UINT64_MAX);
    const char **texts[] = {&headline->kind,     &headline->product, &headline->version,
                            &headline->signal,   &headline->cause,   &headline->top_frame,
                            &headline->signature};
    for (size_t i = 0; i < COUNT(texts); i++)
        *texts[i] = next_text(fields, arena);
    return !fields->failed;
}

bool resolved_read_headline(struct arena *arena, const char *bytes, size_t size,
                            struct headline *headline)
{
    char line[RESOLVED_HEADLINE_LIMIT];
    const char *end = memchr(bytes, '\n', MIN(size, sizeof line));
    if (!end)
        return false;
    memcpy(line, bytes, (size_t)(end - bytes));
    line[end - bytes] = '\0';
    return parse_headline(arena, &(struct fields){line}, headline);
}

/* What has been read so far. None of it is used unless the last line is reached. */
struct kept {
    struct report *report;
    struct headline headline;
    struct location *locations;
    size_t location_count;
    struct stack *stacks; /* one for each thread; STOP_NOT_WALKED unless kept */
    bool *settled;        /* one for each module */
};

static bool parse_location(struct kept *kept, struct fields *fields)
{
    struct arena *arena = kept->report->arena;
    uint64_t address = next_number(fields, UINT64_MAX - 1);
    size_t count = (size_t)next_number(fields, RESOLVED_PLACE_LIMIT);
    if (kept->location_count > 0 && address < kept->locations[kept->location_count - 1].range.end)
        return false;
    struct location *location = ARENA_APPEND(arena, kept->locations, kept->location_count);
    struct place *places = ARENA_ARRAY(arena, struct place, count + 1);
    if (!location || !places)
        return false;
    *location = (struct location){{address, address + 1}, places, count};
    for (size_t i = 0; i < count; i++) {
        places[i].function = next_optional_text(fields, arena);
        places[i].file = next_optional_text(fields, arena);
        places[i].line = (uint32_t)next_number(fields, UINT32_MAX);
    }
    return true;
}

static bool parse_stack(struct kept *kept, struct fields *fields)
{
    size_t index = (size_t)next_number(fields, REPORT_THREAD_LIMIT);
    if (index >= kept->report->thread_count)
        return false;
    struct stack *stack = &kept->stacks[index];
    stack->stop_reason = (enum stop_reason)next_number(fields, STOP_COUNT - 1);
    stack->count = (uint32_t)next_number(fields, STACK_FRAME_LIMIT);
    stack->omitted = (uint32_t)next_number(fields, UINT32_MAX);
    stack->omitted_at = (uint32_t)next_number(fields, stack->count);
    stack->frames = ARENA_ARRAY(kept->report->arena, struct frame, stack->count + 1);
    for (size_t i = 0; stack->frames && i < stack->count; i++) {
        stack->frames[i].pc = next_number(fields, UINT64_MAX);
        stack->frames[i].sp = next_number(fields, UINT64_MAX);
        stack->frames[i].trust = (uint8_t)next_number(fields, TRUST_COUNT - 1);
        stack->frames[i].flags = (uint8_t)next_number(fields, UINT8_MAX);
    }
    return stack->frames != NULL;
}

static bool parse_settled(struct kept *kept, struct fields *fields)
{
    const struct report_module *module =
        report_find_module(kept->report, next_number(fields, UINT64_MAX));
    if (module)
        kept->settled[module - kept->report->modules] = true;
    return true;
}

static bool parse_record(struct kept *kept, const char *type, struct fields *fields)
{
    if (strcmp(type, "at") == 0)
        return parse_location(kept, fields);
    if (strcmp(type, "stack") == 0)
        return parse_stack(kept, fields);
    if (strcmp(type, "settled") == 0)
        return parse_settled(kept, fields);
    return true; /* of a later release */
}

static bool parse_lines(struct kept *kept, char *lines)
{
    if (!parse_headline(kept->report->arena, &(struct fields){strsep(&lines, "\n")},
                        &kept->headline) ||
        kept->headline.time != kept->report->time)
        return false;
    while (lines) {
        struct fields fields = {strsep(&lines, "\n")};
        const char *type = next_field(&fields);
        if (strcmp(type, "end") == 0)
            return true;
        if (!parse_record(kept, type, &fields) || fields.failed)
            return false;
    }
    return false;
}

static void adopt(struct resolver *resolver, const struct kept *kept)
{
    struct report *report = resolver->report;
    resolver->kept_cause = kept->headline.cause;
    resolver->kept_signature = kept->headline.signature;
    resolver->locations = kept->locations;
    resolver->location_count = kept->location_count;
    for (size_t i = 0; i < report->module_count; i++)
        resolver->modules[i].settled = kept->settled[i] && !resolver->options->untrusted;
    for (size_t i = 0; i < report->thread_count && !resolver->options->frames_only; i++) {
        if (kept->stacks[i].stop_reason == STOP_NOT_WALKED)
            continue;
        kept->stacks[i].overwritten = report->threads[i].stack.overwritten;
        report->threads[i].stack = kept->stacks[i];
        resolver->walked_again[i] = true;
    }
}

void resolved_read(struct resolver *resolver, const char *bytes, size_t size)
{
    struct report *report = resolver->report;
    if (size == 0 || size > RESOLVED_SIZE_LIMIT)
        return;
    struct kept kept = {
        .report = report,
        .stacks = ARENA_ARRAY(report->arena, struct stack, report->thread_count + 1),
        .settled = ARENA_ARRAY(report->arena, bool, report->module_count + 1),
    };
    char *lines = arena_copy(report->arena, bytes, size);
    if (lines && kept.stacks && kept.settled && parse_lines(&kept, lines))
        adopt(resolver, &kept);
}
