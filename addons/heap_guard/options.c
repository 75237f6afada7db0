#include "addons/heap_guard/options.h"

#include "base/macros.h"
#include "report/heap_guard.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { DEFAULT_RATE = 20000 };
enum { FEWEST_SLOTS = 256, MOST_SLOTS = sizeof(void *) == 8 ? 8192 : 1024, SLOT_LIMIT = 1 << 20 };

static const char *skip_space(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* NULL if it is blank. A set-uid program takes no settings from its caller. */
static const char *read_variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *skip_space(value) ? skip_space(value) : NULL;
}

static long read_number(const char *name, long least, long most, long otherwise)
{
    const char *value = read_variable(name);
    if (!value)
        return otherwise;
    char *end;
    long number = strtol(value, &end, 10);
    if (!*skip_space(end) && number >= least && number <= most)
        return number;
    dprintf(STDERR_FILENO, "faultline: %s must be a number from %ld to %ld, so %ld is used\n", name,
            least, most, otherwise);
    return otherwise;
}

static enum guard_side read_side(void)
{
    static const char *const names[] = {"mixed", "end", "start"};
    const char *value = read_variable("FAULTLINE_HEAP_GUARD_SIDE");
    for (size_t i = 0; value && i < COUNT(names); i++) {
        size_t length = strlen(names[i]);
        if (strncasecmp(value, names[i], length) == 0 && !*skip_space(value + length))
            return (enum guard_side)i;
    }
    if (value)
        dprintf(STDERR_FILENO, "faultline: FAULTLINE_HEAP_GUARD_SIDE must be mixed, end or start, "
                               "so mixed is used\n");
    return SIDE_MIXED;
}

static long read_mapping_limit(void)
{
    char text[32] = "";
    int fd = open("/proc/sys/vm/max_map_count", O_RDONLY | O_CLOEXEC);
    bool is_read = fd >= 0 && read(fd, text, sizeof text - 1) > 0;
    if (fd >= 0)
        close(fd);
    return is_read ? strtol(text, NULL, 10) : 65530;
}

/* Under a limit on its address space, the program keeps about 97% of it. */
static long count_affordable_slots(void)
{
    enum { SPACE_FOR_A_SLOT = 48 << 10, SHARE = 32 };
    struct rlimit limit = {RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    return (long)MIN(MAX(limit.rlim_cur / SHARE / SPACE_FOR_A_SLOT, 16U), (rlim_t)SLOT_LIMIT);
}

/* The more blocks are sampled, the more of them are live at once. A slot takes a little over two
 * mappings, so the program keeps about 70% of those that the kernel allows. */
static size_t choose_slots(long rate)
{
    long usual = MIN(MAX(FEWEST_SLOTS * 1024 / MAX(rate, 1), FEWEST_SLOTS), MOST_SLOTS);
    usual = MIN(usual, count_affordable_slots());
    long wanted = read_number("FAULTLINE_HEAP_GUARD_SLOTS", 16, SLOT_LIMIT, usual);
    long allowed = read_mapping_limit() / 7;
    return (size_t)MIN(wanted, allowed);
}

struct guard_options options_read(void)
{
    long rate = read_number("FAULTLINE_HEAP_GUARD", 0, HEAP_GUARD_RATE_LIMIT, DEFAULT_RATE);
    return (struct guard_options){(int)rate, choose_slots(rate), read_side(),
                                  read_number("FAULTLINE_HEAP_GUARD_FATAL", 0, 1, 0) != 0};
}
