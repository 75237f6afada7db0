#include "analysis/headline.h"

#include "analysis/frames.h"
#include "base/printable.h"
#include "base/text.h"

#include <string.h>

static const char *copy_field(struct arena *arena, const char *string)
{
    char buffer[HEADLINE_FIELD_LIMIT];
    struct text text = TEXT_IN(buffer);
    text_append_printable(&text, string, strlen(string));
    const char *copy = arena_copy(arena, buffer, text.length);
    return copy ? copy : "";
}

struct headline headline_from_analysis(struct arena *arena, const struct analysis *analysis)
{
    struct report_summary summary;
    report_summarize(analysis->report, &summary);
    struct headline headline = headline_from_summary(arena, &summary);
    headline.cause = copy_field(arena, analysis->diagnosis.kind);
    headline.signature = copy_field(arena, analysis->signature);
    headline.top_frame =
        analysis->culprit ? copy_field(arena, frame_short_label(arena, analysis->culprit)) : "";
    headline.call_path = copy_field(arena, analysis->call_path);
    headline.fingerprint = copy_field(arena, analysis->fingerprint);
    headline.rules_stamp = analysis->rules_stamp;
    return headline;
}
