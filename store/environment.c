#include "store/environment.h"

#include "base/macros.h"

#include <faultline/faultline.h>

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Without the spaces and the CR that an environment file may have left around it. */
static const char *trimmed(struct arena *arena, const char *string)
{
    static const char spaces[] = " \t\r\n";
    string += strspn(string, spaces);
    size_t length = strlen(string);
    while (length > 0 && strchr(spaces, string[length - 1]))
        length--;
    return length > 0 ? arena_copy(arena, string, length) : NULL;
}

const char *environment_text(struct arena *arena, const char *option, const char *name)
{
    const char *value = option ? option : secure_getenv(name);
    return value ? trimmed(arena, value) : NULL;
}

const char *environment_name(struct arena *arena, const char *option, const char *name)
{
    const char *value = option ? option : environment_text(arena, NULL, name);
    return value ? arena_copy(arena, value, strnlen(value, ENVIRONMENT_NAME_LIMIT)) : NULL;
}

static bool is_one_of(const char *word, const char *const *words)
{
    while (word && *words && strcasecmp(word, *words) != 0)
        words++;
    return word && *words;
}

unsigned long environment_flags(struct arena *arena)
{
    static const char *const no[] = {"0", "false", "no", "off", NULL};
    static const char *const yes[] = {"1", "true", "yes", "on", NULL};
    static const struct {
        const char *name;
        const char *const *values;
        enum faultline_flag flag;
    } switches[] = {
        {"FAULTLINE_PRINT", no, FAULTLINE_QUIET},
        {"FAULTLINE_RUN_FILE", yes, FAULTLINE_RUN_FILE},
        {"FAULTLINE_REPORT_FIRST", yes, FAULTLINE_REPORT_FIRST},
        {"FAULTLINE_FRAMES_ONLY", yes, FAULTLINE_FRAMES_ONLY},
        {"FAULTLINE_UPLOAD_NO_SHUTDOWN", yes, FAULTLINE_SEND_NO_SHUTDOWN},
        {"FAULTLINE_THREAD_STACKS", no, FAULTLINE_NO_THREAD_STACKS},
        {"FAULTLINE_REFERENCED_MEMORY", yes, FAULTLINE_REFERENCED_MEMORY},
    };
    unsigned long flags = 0;
    for (size_t i = 0; i < COUNT(switches); i++)
        if (is_one_of(environment_text(arena, NULL, switches[i].name), switches[i].values))
            flags |= switches[i].flag;
    return flags;
}

long environment_upload_wait(struct arena *arena)
{
    const char *text = environment_text(arena, NULL, "FAULTLINE_UPLOAD_WAIT_MS");
    char *end = NULL;
    long value = text ? strtol(text, &end, 10) : 0;
    if (!text || *end)
        return 0;
    return value <= 0 ? -1 : MIN(value, ENVIRONMENT_LONGEST_UPLOAD_WAIT_MS);
}
