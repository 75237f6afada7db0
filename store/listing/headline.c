#include "store/listing/headline.h"

#include "base/macros.h"
#include "base/printable.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

#define RESOLVED_MAGIC "faultline-resolved-1"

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
        .call_path = "",
        .fingerprint = "",
    };
    if (summary->top_module[0] || summary->top_offset)
        headline.top_frame =
            printable_format(arena, "%s%s0x%" PRIx64, summary->top_module,
                             summary->top_module[0] ? "+" : "", summary->top_offset);
    return headline;
}

static bool parse_number(const char *field, uint64_t *number)
{
    const char *end = field + strlen(field);
    return text_parse_number(&field, end, 16, number) && field == end;
}

bool headline_parse(struct arena *arena, const char *bytes, size_t size, struct headline *headline)
{
    char line[HEADLINE_LINE_LIMIT], *rest = line;
    const char *end = memchr(bytes, '\n', MIN(size, sizeof line));
    if (!end)
        return false;
    memcpy(line, bytes, (size_t)(end - bytes));
    line[end - bytes] = '\0';
    if (strcmp(strsep(&rest, "\t"), RESOLVED_MAGIC) != 0 || !rest ||
        !parse_number(strsep(&rest, "\t"), &headline->time))
        return false;
    const char **texts[] = {&headline->kind,     &headline->product, &headline->version,
                            &headline->signal,   &headline->cause,   &headline->top_frame,
                            &headline->signature};
    for (size_t i = 0; i < COUNT(texts); i++) {
        if (!rest)
            return false;
        *texts[i] = printable_copy(arena, strsep(&rest, "\t"));
    }
    /* The first release ended the line here. */
    headline->call_path = rest ? printable_copy(arena, strsep(&rest, "\t")) : "";
    headline->rules_stamp = 0;
    if (rest && !parse_number(strsep(&rest, "\t"), &headline->rules_stamp))
        return false;
    headline->fingerprint = rest ? printable_copy(arena, strsep(&rest, "\t")) : "";
    return true;
}

void headline_write(const struct headline *headline, FILE *out)
{
    fprintf(out, RESOLVED_MAGIC "\t%" PRIx64 "\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%" PRIx64 "\t%s\n",
            headline->time, headline->kind, headline->product, headline->version, headline->signal,
            headline->cause, headline->top_frame, headline->signature, headline->call_path,
            headline->rules_stamp, headline->fingerprint);
}
