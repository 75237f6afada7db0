#include "collector/index/version.h"

#include "base/macros.h"
#include "base/sort.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
enum { SHORTEST_COMMIT_ID = 7 };

enum scheme { SCHEME_NONE, SCHEME_UNORDERED, SCHEME_NUMBERED };

/* The length of what may be a commit id at the start of a name, or 0. */
static size_t commit_length(const char *name)
{
    size_t hex = strspn(name, DIGITS "abcdefABCDEF");
    return hex >= SHORTEST_COMMIT_ID && !isalnum((unsigned char)name[hex]) ? hex : 0;
}

static enum scheme scheme_of(const char *name)
{
    if (!name[0])
        return SCHEME_NONE;
    bool is_commit_id = strspn(name, DIGITS) < commit_length(name);
    return is_commit_id || !strpbrk(name, DIGITS) ? SCHEME_UNORDERED : SCHEME_NUMBERED;
}

/* A run of digits or of letters. The kinds are in the order in which they sort. */
struct part {
    enum { PART_PRE_RELEASE, PART_END, PART_WORD, PART_NUMBER } kind;
    const char *text;
    size_t length;
};

static bool is_pre_release(struct part word)
{
    static const char *const words[] = {"alpha", "beta",    "canary", "dev",     "nightly",
                                        "pre",   "preview", "rc",     "snapshot"};
    for (size_t i = 0; i < COUNT(words); i++)
        if (strlen(words[i]) == word.length && strncasecmp(words[i], word.text, word.length) == 0)
            return true;
    /* Python's 2.0a1 and 2.0b1, but not OpenSSL's 1.1.1a. */
    return word.length == 1 && strchr("ab", word.text[0]) && isdigit((unsigned char)word.text[1]);
}

static struct part next_part(const char **cursor)
{
    const char *at = *cursor;
    bool after_tilde = false;
    for (; *at && !isalnum((unsigned char)*at); at++)
        after_tilde |= *at == '~';
    struct part part = {!*at ? PART_END : isdigit((unsigned char)*at) ? PART_NUMBER : PART_WORD};
    part.text = at += strspn(at, "0");
    while (part.kind == PART_NUMBER ? isdigit((unsigned char)*at) : isalpha((unsigned char)*at))
        at++;
    part.length = (size_t)(at - part.text);
    if (part.kind != PART_END && (after_tilde || (part.kind == PART_WORD && is_pre_release(part))))
        part.kind = PART_PRE_RELEASE;
    *cursor = at;
    return part;
}

/* Skips the zeros that end a run of numbers, so that 1.2.0-rc1 is 1.2-rc1. */
static struct part next_significant_part(const char **cursor)
{
    const char *ahead = *cursor;
    struct part part;
    do
        part = next_part(&ahead);
    while (part.kind == PART_NUMBER && part.length == 0);
    if (part.kind == PART_NUMBER)
        return next_part(cursor);
    *cursor = ahead;
    return part;
}

static int compare_parts(struct part a, struct part b)
{
    if (a.kind != b.kind)
        return SORT_ORDER(a.kind, b.kind);
    if (a.length != b.length && !isalpha((unsigned char)a.text[0]) &&
        !isalpha((unsigned char)b.text[0]))
        return SORT_ORDER(a.length, b.length);
    int order = strncasecmp(a.text, b.text, MIN(a.length, b.length));
    return order ? order : SORT_ORDER(a.length, b.length);
}

/* Skips a leading "v", or the "1:" of a distribution's package, and returns that number. */
static unsigned long take_epoch(const char **name)
{
    const char *text = *name;
    size_t digits = strspn(text, DIGITS);
    if (tolower((unsigned char)text[0]) == 'v' && isdigit((unsigned char)text[1]))
        ++*name;
    if (digits == 0 || text[digits] != ':')
        return 0;
    *name += digits + 1;
    return strtoul(text, NULL, 10);
}

static int compare_numbered(const char *a, const char *b)
{
    unsigned long a_epoch = take_epoch(&a), b_epoch = take_epoch(&b);
    int order = SORT_ORDER(a_epoch, b_epoch);
    while (order == 0 && (*a || *b))
        order = compare_parts(next_significant_part(&a), next_significant_part(&b));
    return order;
}

static int compare_first_crashes(struct version a, struct version b)
{
    return a.first_seen != b.first_seen ? SORT_ORDER(a.first_seen, b.first_seen)
                                        : SORT_ORDER(a.arrival, b.arrival);
}

int version_compare(struct version a, struct version b)
{
    enum scheme a_scheme = scheme_of(a.name), b_scheme = scheme_of(b.name);
    if (a_scheme != b_scheme)
        return SORT_ORDER(a_scheme, b_scheme);
    if (a_scheme == SCHEME_NUMBERED)
        return compare_numbered(a.name, b.name);
    int by_name = strcmp(a.name, b.name), by_time = compare_first_crashes(a, b);
    return by_name != 0 && by_time != 0 ? by_time : by_name;
}

/* Whether the names alone tell the order: both have numbers, after the same words if any. */
static bool are_comparable(const char *a, const char *b)
{
    if (scheme_of(a) != SCHEME_NUMBERED || scheme_of(b) != SCHEME_NUMBERED)
        return false;
    take_epoch(&a);
    take_epoch(&b);
    size_t words = strcspn(a, DIGITS);
    return words == strcspn(b, DIGITS) && strncasecmp(a, b, words) == 0;
}

/* One short commit id in 27 has only digits, so it is known only by its company. */
static bool are_commit_ids(const char *a, const char *b)
{
    return commit_length(a) && commit_length(b) && !are_comparable(a, b);
}

bool version_is_same(const char *a, const char *b)
{
    if (are_comparable(a, b))
        return compare_numbered(a, b) == 0;
    size_t shorter = MIN(strlen(a), strlen(b));
    return strcasecmp(a, b) == 0 || (are_commit_ids(a, b) && strncasecmp(a, b, shorter) == 0);
}

bool version_follows(struct version a, struct version b)
{
    if (!a.name[0] || version_is_same(a.name, b.name))
        return false;
    if (!b.name[0])
        return true;
    if (are_comparable(a.name, b.name))
        return compare_numbered(a.name, b.name) > 0;
    return (scheme_of(a.name) >= scheme_of(b.name) || are_commit_ids(a.name, b.name)) &&
           compare_first_crashes(a, b) > 0;
}

bool version_is_like(const char *name, const char *example)
{
    if (strchr(name, ' ') && !strchr(example, ' '))
        return false;
    if (are_comparable(name, example))
        return take_epoch(&name) >= take_epoch(&example);
    return are_commit_ids(name, example) || (!strpbrk(name, DIGITS) && !strpbrk(example, DIGITS));
}
