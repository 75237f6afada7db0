#include "report/bundle/names.h"

#include "base/text.h"
#include "base/utf8.h"

#include <string.h>

enum { ROOM_FOR_NUMBER = 24 };
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

static bool is_safe(const char *character, size_t size)
{
    char shown_bytes[4 * TEXT_PRINTABLE_GROWTH + 1];
    struct text shown = TEXT_IN(shown_bytes);
    text_append_printable(&shown, character, size);
    return shown.length == size && !strchr("\t\n\"/\\:;~", *character);
}

void name_make_safe(char name[NAME_SIZE], const char *raw)
{
    struct text text = text_begin(name, NAME_SIZE);
    size_t size;
    for (; *raw && text.length < NAME_SIZE - ROOM_FOR_NUMBER; raw += size) {
        utf8_decode(raw, strnlen(raw, 4), &size);
        if (is_safe(raw, size) && (text.length > 0 || *raw != '.'))
            text_append(&text, raw, size);
        else
            text_append_string(&text, "_");
    }
    if (text.length == 0)
        text_append_string(&text, "_");
}

/* No safe name holds a tilde, so a numbered one cannot clash in its turn. */
void name_attachment(char name[NAME_SIZE], const struct report *report, size_t index)
{
    char own[NAME_SIZE], earlier[NAME_SIZE];
    name_make_safe(own, text_base_name(report->attachments[index].name));
    text_print(name, NAME_SIZE, "%s", own);
    for (size_t i = 0; i < index; i++) {
        name_make_safe(earlier, text_base_name(report->attachments[i].name));
        if (strcasecmp(own, earlier) == 0)
            text_print(name, NAME_SIZE, "%zu~%s", index + 1, own);
    }
}

const char *name_valid_utf8(struct arena *arena, const char *raw)
{
    size_t length = strlen(raw), capacity = length * strlen(REPLACEMENT_CHARACTER) + 1, size;
    char *valid = arena_allocate(arena, capacity, 1);
    if (!valid)
        return NULL;
    struct text text = text_begin(valid, capacity);
    for (size_t at = 0; at < length; at += size) {
        if (utf8_decode(raw + at, length - at, &size) == UTF8_INVALID)
            text_append_string(&text, REPLACEMENT_CHARACTER);
        else
            text_append(&text, raw + at, size);
    }
    return valid;
}
