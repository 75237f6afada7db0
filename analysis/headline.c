#include "analysis/headline.h"

#include "analysis/frames.h"
#include "base/printable.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

static const char *field(struct arena *arena, const char *string)
{
    char buffer[HEADLINE_FIELD_LIMIT];
    struct text text = TEXT_IN(buffer);
    text_append_printable(&text, string, strlen(string));
    const char *copy = arena_copy(arena, buffer, text.length);
    return copy ? copy : "";
}

struct headline headline_from_summary(struct arena *arena, const struct report_summary *summary)
{
    const char *signal = report_signal_name(summary->signal.number);
    struct headline headline = {
        .time = summary->time,
        .kind = report_kind_name(summary->kind),
        .product = printable_copy(arena, summary->product),
        .version = printable_copy(arena, summary->version),
        .signal = signal ? signal : "",
        .cause = "",
        .top_frame = "",
        .signature = "",
    };
    if (summary->top_module[0] || summary->top_offset)
        headline.top_frame =
            printable_format(arena, "%s%s0x%" PRIx64, summary->top_module,
                             summary->top_module[0] ? "+" : "", summary->top_offset);
    return headline;
}

struct headline headline_from_analysis(struct arena *arena, const struct analysis *analysis)
{
    struct report_summary summary;
    report_summarize(analysis->report, &summary);
    struct headline headline = headline_from_summary(arena, &summary);
    headline.cause = field(arena, analysis->diagnosis.kind);
    headline.signature = field(arena, analysis->signature);
    headline.top_frame =
        analysis->culprit ? field(arena, frame_label(arena, analysis->culprit)) : "";
    return headline;
}
