/* What the heap guard has found. */
#include "analysis/diagnosis/rules.h"

#include "base/printable.h"

#include <inttypes.h>

static const char *count_bytes(struct arena *arena, uint64_t count)
{
    return printable_format(arena, "%" PRIu64 " byte%s", count, count == 1 ? "" : "s");
}

/* Such as "3 bytes past the end of a block of 16 bytes". */
static const char *describe_position(const struct diagnosis_context *context, const char *adjective)
{
    const struct heap_error *error = &context->report->heap_error;
    struct arena *arena = context->report->arena;
    uint64_t offset = (uint64_t)error->offset;
    const char *block = error->is_guarded ? printable_format(arena, "a %sblock of %s", adjective,
                                                             count_bytes(arena, error->size))
                                          : printable_format(arena, "a %sblock", adjective);
    if (error->offset < 0)
        return printable_format(arena, "%s before %s", count_bytes(arena, -offset), block);
    if (error->is_guarded && offset >= error->size)
        return printable_format(
            arena, "at offset %" PRIu64 ", %s past the end of %s", offset,
            offset == error->size ? "just" : count_bytes(arena, offset - error->size), block);
    return printable_format(arena, "at offset %" PRIu64 " in %s", offset, block);
}

static bool set_heap_cause(const struct diagnosis_context *context)
{
    const struct heap_error *error = &context->report->heap_error;
    const char *access = access_name(context->signal->access);
    const char *flow = error->offset < 0 ? "underflow" : "overflow";
    switch (error->kind) {
    case HEAP_USE_AFTER_FREE:
        return set_cause(context, "use-after-free", "use after free: %s %s", access,
                         describe_position(context, "freed "));
    case HEAP_FREED_VALUE:
        return set_cause(context, "use-after-free", "use after free: the bad pointer was read %s",
                         describe_position(context, "freed "));
    case HEAP_OVERFLOW:
        return set_cause(context, "heap-overflow", "heap %s: %s %s", flow, access,
                         describe_position(context, ""));
    case HEAP_DAMAGED_PADDING:
        add_evidence(context, "The write was found when the block was freed, so its place is not "
                              "known.");
        return set_cause(context, "heap-overflow", "heap %s: write %s", flow,
                         describe_position(context, ""));
    case HEAP_DOUBLE_FREE:
        if (!error->is_guarded)
            return !context->report->abort_message[0] && /* which says more */
                   set_cause(context, "double-free", "double free of a block that was unmapped");
        return set_cause(context, "double-free", "double free of a block of %s",
                         count_bytes(context->report->arena, error->size));
    case HEAP_INVALID_FREE:
        return set_cause(context, "heap-corruption", "invalid free: the pointer is %s",
                         describe_position(context, ""));
    default:
        return false;
    }
}

bool diagnose_heap_error(const struct diagnosis_context *context)
{
    const struct heap_error *error = &context->report->heap_error;
    if (!set_heap_cause(context))
        return false;
    if (error->block != 0 && !context->frames_only)
        add_evidence(context, "The block is at 0x%" PRIx64 ".", error->block);
    if (error->went_on)
        add_evidence(context, "The program went on. It does not report this place again.");
    return true;
}
