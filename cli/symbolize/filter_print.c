#include "cli/symbolize/filter_print.h"

#include <limits.h>

enum { TEXT_LIMIT = 4 * PATH_MAX };

static void print_span(FILE *output, struct span span)
{
    fwrite_unlocked(span.start, 1, span_length(span), output);
}

/* Names make up most of the output, so this looks at eight bytes at a time. */
static bool is_plain_ascii(const char *text, size_t length)
{
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t outside = 0, word;
    for (size_t at = 0; at < length; at += sizeof word) {
        word = ones * ' ';
        if (length - at >= sizeof word)
            memcpy(&word, text + at, sizeof word);
        else
            memcpy(&word, text + at, length - at);
        outside |= word | (word - ones * ' ') | (word + ones);
    }
    return (outside & ones * 0x80) == 0;
}

static void print_escaped(FILE *output, const char *text, size_t length)
{
    char buffer[TEXT_LIMIT * TEXT_PRINTABLE_GROWTH + 1];
    struct text printable = TEXT_IN(buffer);
    text_append_printable(&printable, text, length);
    fwrite_unlocked(buffer, 1, printable.length, output);
}

void filter_print_text(FILE *output, const char *text)
{
    text = text ? text : "??";
    size_t length = strnlen(text, TEXT_LIMIT);
    if (is_plain_ascii(text, length))
        fwrite_unlocked(text, 1, length, output);
    else
        print_escaped(output, text, length);
}

static void print_source(FILE *output, const struct symbols_frame *frame)
{
    char line[16];
    text_print(line, sizeof line, ":%u", frame->line);
    filter_print_text(output, frame->file);
    fputs_unlocked(line, output);
}

void filter_print_address(FILE *output, const struct symbols_query *query)
{
    static const struct symbols_frame unknown;
    for (size_t i = 0; i < MAX(query->frame_count, 1); i++) {
        const struct symbols_frame *frame = query->frame_count > 0 ? &query->frames[i] : &unknown;
        filter_print_text(output, frame->function);
        putc_unlocked('\n', output);
        print_source(output, frame);
        putc_unlocked('\n', output);
    }
    putc_unlocked('\n', output);
}

/* Without a source line it stays a raw frame, for another try with better symbols. */
static void print_frame_body(FILE *output, const struct pasted_frame *raw,
                             const struct symbols_frame *frame)
{
    if (frame->file) {
        filter_print_text(output, frame->function);
        fputs(" at ", output);
        print_source(output, frame);
        return;
    }
    print_span(output, raw->location);
    fputc(' ', output);
    filter_print_text(output, frame->function);
    if (frame->function_start != 0)
        fprintf(output, "+0x%llx", (unsigned long long)(raw->offset - frame->function_start));
}

void filter_print_frame(FILE *output, struct span line, const struct symbols_query *query)
{
    struct span text = span_without_ending(line), ending = {text.end, line.end};
    struct pasted_frame raw;
    if (!pasted_read_frame(text, &raw))
        return;
    for (size_t i = 0; i < query->frame_count; i++) {
        bool is_inlined = i + 1 < query->frame_count;
        print_span(output, raw.head);
        fputc(' ', output);
        print_frame_body(output, &raw, &query->frames[i]);
        fputs(is_inlined ? " (inlined)" : "", output);
        fputs(span_length(raw.trust) > 0 ? " " : "", output);
        print_span(output, raw.trust);
        print_span(output, ending);
        if (is_inlined && span_length(ending) == 0)
            fputc('\n', output);
    }
}
