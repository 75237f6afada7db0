/* Text built in a caller's buffer: always terminated, never overrun. Async-signal-safe. */
#ifndef FAULTLINE_BASE_TEXT_H
#define FAULTLINE_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct text {
    char *bytes;
    size_t capacity;
    size_t length;
    bool truncated;
};

struct text text_begin(char *buffer, size_t capacity);
#define TEXT_IN(array) text_begin(array, sizeof(array))

void text_append(struct text *text, const char *bytes, size_t length);
void text_append_string(struct text *text, const char *string);
void text_append_hex(struct text *text, const void *bytes, size_t length);

/* Writes control characters, bidirectional overrides and invalid UTF-8 as \xNN, so the result is
 * valid UTF-8 that cannot disturb a terminal. It is at most TEXT_PRINTABLE_GROWTH times as long. */
void text_append_printable(struct text *text, const char *bytes, size_t length);
enum { TEXT_PRINTABLE_GROWTH = 4 };

/* printf for %s %c %d %u %x and %%, with flags '-' and '0', a width, ".*" for %s, and l, ll, z. */
__attribute__((format(printf, 2, 3))) void text_format(struct text *text, const char *format, ...);
__attribute__((format(printf, 2, 0))) void text_vformat(struct text *text, const char *format,
                                                        va_list arguments);

/* Like snprintf, but returns whether all of it fitted. */
__attribute__((format(printf, 3, 4))) bool text_print(char *buffer, size_t capacity,
                                                      const char *format, ...);

/* Reads digits in base 10 or 16 up to `end` and moves *cursor past them. Fails if there are none
 * or they overflow. */
bool text_parse_number(const char **cursor, const char *end, unsigned base, uint64_t *value);

bool text_ends_with(const char *string, const char *suffix);

/* The part of a path after its last slash. */
const char *text_base_name(const char *path);

/* The length of what comes before that, slash included, for "%.*s". */
int text_folder_length(const char *path);

/* FNV-1a. Stored reports hold these values, so the function must not change. */
#define TEXT_HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t text_hash(uint64_t hash, const void *bytes, size_t length);

#endif
