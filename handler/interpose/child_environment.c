#include "handler/interpose/child_environment.h"

#include "base/text.h"

#include <alloca.h>
#include <string.h>
#include <unistd.h>

static const char preload_prefix[] = "LD_PRELOAD=", asan_prefix[] = "ASAN_OPTIONS=";
static const char library_name[] = "libfaultline-preload.so", library_prefix[] = "libfaultline-";
static const char separators[] = ": ";

/* The index of the variable, or else that of the final NULL. */
static size_t find(char *const *variables, const char *prefix)
{
    size_t i = 0;
    while (variables[i] && strncmp(variables[i], prefix, strlen(prefix)) != 0)
        i++;
    return i;
}

bool child_environment_preloads_us(char *const *variables)
{
    const char *preload = variables ? variables[find(variables, preload_prefix)] : NULL;
    return preload && strstr(preload, library_name);
}

/* Writes the variable without the handler and the opt-in libraries. Returns whether the child could
 * read them, which a chroot or a change of user may prevent. */
static bool remove_us(const char *preload, char *result)
{
    bool is_readable = true;
    const char *entry = preload + strlen(preload_prefix);
    char *value = result + strlen(preload_prefix), *end = value, separator = ':';
    memcpy(result, preload_prefix, sizeof preload_prefix);
    for (size_t length; *entry; entry += length + strspn(entry + length, separators)) {
        length = strcspn(entry, separators);
        char *copy = end + (end > value);
        memcpy(copy, entry, length);
        copy[length] = '\0';
        if (strncmp(text_base_name(copy), library_prefix, strlen(library_prefix)) == 0) {
            is_readable = is_readable && (copy[0] != '/' || access(copy, R_OK) == 0);
            continue;
        }
        if (end > value)
            *end = separator;
        end = copy + length;
        separator = entry[length];
    }
    *end = '\0';
    return is_readable;
}

int child_environment_use(char *const *variables, enum program_kind kind,
                          int (*start)(void *argument, char *const *variables), void *argument)
{
    size_t index = find(variables, preload_prefix), count = 0;
    char *replacement = alloca(strlen(variables[index]) + 1);
    if (remove_us(variables[index], replacement) && !program_refuses_preload(kind)) {
        if (kind != PROGRAM_WITH_ASAN)
            return start(argument, variables);
        index = find(variables, asan_prefix);
        const char *options = variables[index] ? variables[index] + strlen(asan_prefix) : "";
        size_t size = sizeof asan_prefix + sizeof PROGRAM_ASAN_OPTION + strlen(options);
        replacement = alloca(size);
        text_print(replacement, size, "%s" PROGRAM_ASAN_OPTION ":%s", asan_prefix, options);
    }
    while (variables[count])
        count++;
    char **copy = alloca((count + 2) * sizeof *copy);
    memcpy(copy, variables, count * sizeof *copy);
    copy[count] = copy[count + 1] = NULL;
    copy[index] = replacement;
    if (strcmp(replacement, preload_prefix) == 0)
        memmove(copy + index, copy + index + 1, (count - index) * sizeof *copy);
    return start(argument, copy);
}
