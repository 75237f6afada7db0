#include "handler/message/sanitizer.h"

#include "base/macros.h"
#include "base/text.h"
#include "handler/api/settings.h"
#include "handler/message/search.h"
#include "handler/signals/crash.h"

#include <faultline/faultline.h>

#include <dlfcn.h>

#define IF_LOADED __attribute__((weak, visibility("default")))
IF_LOADED void __sanitizer_set_death_callback(void (*callback)(void));
IF_LOADED void __asan_set_error_report_callback(void (*callback)(const char *text));
FAULTLINE_API void __sanitizer_on_print(const char *text);

enum { LINE_SIZE = MESSAGE_SIZE / 2 };

/* Of the latest error. A sanitizer prints one at a time, and calls us with its locks held. So this
 * part uses none of the C library's functions, which the sanitizer intercepts. */
RARELY_TOUCHED static struct {
    volatile char line[LINE_SIZE], headline[LINE_SIZE], summary[LINE_SIZE];
    size_t length;
    bool in_colour_code;
} output;

static bool starts_with(const volatile char *text, const char *prefix)
{
    for (; *prefix && *text == *prefix; text++)
        prefix++;
    return !*prefix;
}

static const volatile char *find(const volatile char *text, const char *part)
{
    while (*text && !starts_with(text, part))
        text++;
    return *text ? text : NULL;
}

static void copy_line(volatile char to[LINE_SIZE], const volatile char *from)
{
    size_t length = 0;
    for (; length < LINE_SIZE - 1 && from[length] && from[length] != '\n'; length++)
        to[length] = from[length];
    to[length] = '\0';
}

/* Headlines are "==1==ERROR: XSanitizer: ...", "WARNING: XSanitizer: ..." and "a.c:1:2: runtime
 * error: ...". */
static void read_line(const volatile char *line)
{
    const volatile char *start = find(line, "ERROR: ");
    if (!start)
        start = find(line, "WARNING: ");
    if (starts_with(line, "SUMMARY: ")) {
        copy_line(output.summary, line);
    } else if ((start && find(start, "Sanitizer: ")) || find(line, ": runtime error: ")) {
        copy_line(output.headline, start ? start : line);
        output.summary[0] = '\0';
    }
}

static void read_output(const char *text)
{
    size_t length = output.length;
    for (; *text; text++) {
        if (*text == '\033' || output.in_colour_code) {
            output.in_colour_code = *text != 'm';
        } else if (*text == '\n') {
            output.line[length] = '\0';
            read_line(output.line);
            length = 0;
        } else if (length < LINE_SIZE - 1) {
            output.line[length++] = *text;
        }
    }
    output.length = length;
}

/* A runtime in a shared library calls this with each piece of its output. */
void __sanitizer_on_print(const char *text)
{
    read_output(text);
}

static bool is_whole_line(const volatile char *text)
{
    size_t length = 0;
    while (length < LINE_SIZE && (unsigned char)text[length] >= ' ')
        length++;
    return text[length] == '\n' && text[length + 1] == '\0';
}

/* A runtime that is linked into the program, as clang's are, keeps its own empty version of
 * __sanitizer_on_print(). It has just printed from buffers on the stack, which now lie below our
 * frame. Those that are still whole can be read. */
static void read_dead_frames(const volatile char *frame)
{
    for (const volatile char *at = frame - LINE_SIZE; at > frame - 4 * KIB; at -= sizeof at) {
        if (is_whole_line(at))
            read_line(at);
    }
}

__attribute__((noinline)) static void note_error(void)
{
    const char *headline = (const char *)output.headline, *summary = (const char *)output.summary;
    char message[MESSAGE_SIZE];
    text_print(message, sizeof message, "%s%s%s", headline, headline[0] && summary[0] ? "\n" : "",
               summary);
    faultline_set_fatal_message(message);
}

static void on_death(void)
{
    if (!settings_current)
        return;
    if (!output.headline[0] && !output.summary[0])
        read_dead_frames(__builtin_frame_address(0));
    note_error();
    crash_report_exit();
}

/* With GCC's -fsanitize=address,undefined, the second runtime has a callback of its own. */
static void watch_second_runtime(void)
{
    void *library = dlopen("libubsan.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void (*set_callback)(void (*)(void)) =
        library ? dlsym(library, "__sanitizer_set_death_callback") : NULL;
    if (set_callback)
        set_callback(on_death);
    dlerror();
}

void sanitizer_watch_errors(void)
{
    if (!__sanitizer_set_death_callback)
        return;
    __sanitizer_set_death_callback(on_death);
    if (__asan_set_error_report_callback)
        __asan_set_error_report_callback(read_output);
    watch_second_runtime();
}
