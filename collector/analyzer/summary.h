/* The line of JSON in which the analyzer tells the server about one report.
 *
 *   product, version, time, arrived, size
 *   terms    what a search can find of this report alone, one a line
 *   stack    what repeats of the crash share: signature, title, call_path, call_path_key, terms,
 *            is_named, and the modules of the crashed thread and the related stacks, each with
 *            build_id, name and missing */
#ifndef FAULTLINE_COLLECTOR_ANALYZER_SUMMARY_H
#define FAULTLINE_COLLECTOR_ANALYZER_SUMMARY_H

#include "base/text.h"

#include <string.h>

enum {
    SUMMARY_LABEL_LIMIT = 200, /* bytes of a product, a version or a title */
    SUMMARY_LABEL_SIZE = SUMMARY_LABEL_LIMIT * TEXT_PRINTABLE_GROWTH + 1,
    SUMMARY_TERM_LENGTH = 1024,
    SUMMARY_TERM_SIZE = SUMMARY_TERM_LENGTH * TEXT_PRINTABLE_GROWTH + 2,
    SUMMARY_TERM_LIMIT = 1024,
    SUMMARY_MODULE_LIMIT = 64,
};

/* Starts the term of an annotation, KEY=VALUE. No printable text has this character. */
#define SUMMARY_ANNOTATION_MARK "\t"

/* Appends up to `limit` bytes as printable text, without cutting a character in two. */
static inline void summary_append(struct text *text, const char *raw, size_t limit)
{
    size_t length = strnlen(raw, limit);
    while (length > 0 && (raw[length] & 0xc0) == 0x80)
        length--;
    text_append_printable(text, raw, length);
}

/* Returns `label`. */
static inline const char *summary_label(char label[SUMMARY_LABEL_SIZE], const char *raw)
{
    struct text text = text_begin(label, SUMMARY_LABEL_SIZE);
    summary_append(&text, raw, SUMMARY_LABEL_LIMIT);
    return label;
}

#endif
