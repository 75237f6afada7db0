#include "render/times.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

static const struct unit {
    char name[8];
    unsigned seconds;
} units[] = {{"seconds", 1},     {"minutes", MINUTE},  {"hours", HOUR},     {"days", DAY},
             {"weeks", 7 * DAY}, {"months", 30 * DAY}, {"years", 365 * DAY}};

struct time_text times_format_date(uint64_t time)
{
    struct time_text date;
    struct tm parts = {0};
    gmtime_r(&(time_t){(time_t)(time / SECOND)}, &parts);
    text_print(date.text, sizeof date.text, "%d-%02d-%02dT%02d:%02d:%02d.%03uZ",
               parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min,
               parts.tm_sec, (unsigned)(time % SECOND / MILLISECOND));
    return date;
}

struct time_text times_format_age(uint64_t time, uint64_t now)
{
    uint64_t seconds = now > time ? (now - time) / SECOND : 0;
    const struct unit *unit = &units[(seconds >= MINUTE) + (seconds >= HOUR) + (seconds >= DAY)];
    struct time_text age;
    text_print(age.text, sizeof age.text, "%" PRIu64 "%c", seconds / unit->seconds, unit->name[0]);
    return age;
}

static const char *skip_spaces(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

static bool parse_date(const char *text, uint64_t *time)
{
    struct tm parts = {.tm_isdst = -1};
    const char *end = strptime(text, "%Y-%m-%d", &parts);
    int day = parts.tm_mday;
    time_t seconds = end && !*skip_spaces(end) ? mktime(&parts) : -1;
    return seconds >= 0 && parts.tm_mday == day &&
           !__builtin_mul_overflow((uint64_t)seconds, SECOND, time);
}

static bool parse_age(const char *text, uint64_t now, uint64_t *time)
{
    char *end;
    double amount = strtod(text, &end);
    const char *name = skip_spaces(end);
    size_t length = strcspn(name, " \t\r\n");
    if (!isdigit((unsigned char)text[0]) || length == 0 || *skip_spaces(name + length))
        return false;
    for (size_t i = 0; i < COUNT(units); i++) {
        if (strncasecmp(name, units[i].name, length) != 0)
            continue;
        double age = amount * units[i].seconds * (double)SECOND;
        *time = age < (double)now ? now - (uint64_t)age : 0;
        return true;
    }
    return false;
}

bool times_parse(const char *text, uint64_t now, uint64_t *time)
{
    text = skip_spaces(text);
    return parse_date(text, time) || parse_age(text, now, time);
}
