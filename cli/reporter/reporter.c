/* faultline-reporter [--print | --after PID] [--path DUMP] [--sysroot DIR]
 *
 * Started by a dying process, with the dump on descriptor 3. It prints the crashed thread, lets the
 * process die, and only then resolves the other threads and keeps their frames with the dump.
 * With --after it prints nothing, and lets that process end first. */
#include "analysis/analysis.h"
#include "base/file.h"
#include "base/macros.h"
#include "cli/common/command.h"
#include "cli/reporter/lifetime.h"
#include "render/printer.h"
#include "render/render.h"
#include "report/load.h"
#include "store/path.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The executable comes first among the modules, and then libraries that have no path. */
enum { DUMP_FD = 3, DONE_FD = 4, FIRST_MODULE_FD = 5, MODULE_FD_LIMIT = 9 };
enum { STDERR_WAIT_MILLISECONDS = 500, SHORT_ID_LENGTH = 8 };

/* A pipe that polls as writable takes PIPE_BUF bytes without blocking. */
static void write_to_stderr(const char *bytes, size_t size)
{
    struct pollfd stream = {STDERR_FILENO, POLLOUT};
    while (size > 0 && poll(&stream, 1, STDERR_WAIT_MILLISECONDS) > 0) {
        ssize_t written = write(STDERR_FILENO, bytes, MIN(size, (size_t)PIPE_BUF));
        if (written <= 0 && !(stream.revents == POLLOUT && errno == EAGAIN))
            return;
        bytes += MAX(written, 0);
        size -= (size_t)MAX(written, 0);
    }
}

/* Whether `faultline show ID` would find the report in a shell that sets no FAULTLINE_DIR. */
static bool is_in_default_store(const char *path)
{
    char root[PATH_MAX];
    unsetenv("FAULTLINE_DIR");
    return getenv("HOME") && store_default_root(root, NULL) && store_holds_path(root, path);
}

static void write_location(struct printer *printer, const struct report *report, const char *path)
{
    if (!path) {
        printer_line(printer, STYLE_WARNING,
                     "This report was not saved: the store could not be written.");
        return;
    }
    printer_write(printer, STYLE_PLAIN, "Saved as %.*s. ", SHORT_ID_LENGTH, report->id);
    bool has_threads = report->thread_count > 1;
    if (has_threads)
        printer_write(printer, STYLE_PLAIN, "See all %zu threads with: ", report->thread_count);
    else
        printer_put(printer, STYLE_PLAIN, "See more with: ");
    if (is_in_default_store(path))
        printer_write(printer, STYLE_BOLD, "faultline show %.*s", SHORT_ID_LENGTH, report->id);
    else
        printer_write(printer, STYLE_BOLD,
                      strpbrk(path, " \"$&()*;<>?|") ? "faultline show '%s'" : "faultline show %s",
                      path);
    printer_line(printer, STYLE_BOLD, "%s", has_threads ? " --threads" : "");
}

/* In as few writes as possible, so that other processes' lines do not land inside the trace. */
static bool print_trace(const struct analysis *analysis, const char *path)
{
    char *bytes = NULL;
    size_t size = 0;
    struct view_options view = {.source = true, .colour = printer_should_colour(STDERR_FILENO)};
    struct printer printer = {open_memstream(&bytes, &size), view.colour};
    if (!printer.out)
        return false;
    bool made = render_text(analysis, &view, printer.out, NULL);
    write_location(&printer, analysis->report, path);
    made &= fclose(printer.out) == 0;
    if (made)
        write_to_stderr(bytes, size);
    free(bytes);
    return made;
}

/* Whoever reads the process's stderr to its end must not wait for the rest of our work. */
static void release_process(void)
{
    int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (null < 0 || dup2(null, STDERR_FILENO) < 0)
        close(STDERR_FILENO);
    file_write_all(DONE_FD, "", 1);
    close(DONE_FD);
    lifetime_drop_priority();
}

static bool report_crash(struct report *report, bool print, const struct analysis_options *options)
{
    struct analysis *analysis = analysis_create(report, options, NULL);
    bool done = analysis && (!print || print_trace(analysis, options->dump_path));
    if (done && print)
        release_process();
    done = done && (!options->dump_path || analysis_finish(analysis, NULL)) &&
           analysis_save(analysis, NULL);
    analysis_free(analysis);
    return done;
}

/* On failure it leaves without a word or a byte, and the handler prints the frames itself. */
int main(int argc, char **argv)
{
    struct analysis_options options = {.crashed_thread_first = true};
    bool print = false;
    pid_t dying = 0;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--print") == 0) {
            print = true;
        } else if (strcmp(argv[i], "--after") == 0 && i + 1 < argc) {
            dying = (pid_t)strtol(argv[++i], NULL, 10);
        } else if (strcmp(argv[i], "--path") == 0 && i + 1 < argc) {
            options.dump_path = argv[++i];
        } else if (strcmp(argv[i], "--sysroot") == 0 && i + 1 < argc) {
            options.sysroot = argv[++i];
        } else {
            fputs("faultline-reporter is started by a crashing program; try `faultline show`\n",
                  stderr);
            return EXIT_USAGE;
        }
    }
    int modules[MODULE_FD_LIMIT];
    options.descriptors = modules;
    for (int fd = FIRST_MODULE_FD; fd < FIRST_MODULE_FD + MODULE_FD_LIMIT; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            modules[options.descriptor_count++] = fd;
    lifetime_begin();
    if (dying > 0 && options.dump_path) {
        lifetime_drop_priority();
        lifetime_wait_for_exit(dying);
        lifetime_lock_folder(options.dump_path);
    }
    struct report *report = report_load_descriptor(DUMP_FD, "the dump", NULL);
    bool done = report && report_crash(report, print, &options);
    report_free(report);
    return done ? EXIT_OK : EXIT_FAILED;
}
