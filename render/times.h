/* Times, which are nanoseconds since 1970, as people read and type them. */
#ifndef FAULTLINE_RENDER_TIMES_H
#define FAULTLINE_RENDER_TIMES_H

#include <stdbool.h>
#include <stdint.h>

struct time_text {
    char text[32];
};

/* "2027-01-02T07:54:57.123Z" */
struct time_text times_format_date(uint64_t time);

/* "40s", "12m", "3h", "5d" */
struct time_text times_format_age(uint64_t time, uint64_t now);

/* Reads an age such as "30d", "2 weeks" or "1.5h", or a local date such as "2027-01-02", as the
 * moment that it names. */
bool times_parse(const char *text, uint64_t now, uint64_t *time);

#endif
