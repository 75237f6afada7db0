/* `faultline upload`: a program of its own, so that the other commands need not load libcurl. */
#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"
#include "cli/common/command.h"
#include "store/scratch.h"

#include <faultline/upload.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static struct faultline_upload_options options = {.size = sizeof options};
static bool dry_run, frames_only, retry, ignore_consent, automatic, quiet, no_wait;
static uint64_t timeout;
static size_t result_count;
static uint64_t progress_drawn_at; /* 0 while no progress is on the screen */

static int draw_progress(const struct faultline_upload_progress *progress, void *unused)
{
    (void)unused;
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    if (now - progress_drawn_at < 100 * MILLISECOND)
        return 0;
    progress_drawn_at = now;
    fprintf(stderr, ERASE_LINE "Sending %zu of %zu: %" PRIu64 "%% of %" PRIu64 " kB",
            progress->report, progress->report_count,
            100 * progress->bytes_sent / MAX(progress->byte_count, 1),
            (progress->byte_count + 999) / 1000);
    return 0;
}

static void print_result(const struct faultline_upload_result *result, void *unused)
{
    (void)unused;
    result_count++;
    if (automatic)
        return;
    if (progress_drawn_at)
        fputs(ERASE_LINE, stderr);
    progress_drawn_at = 0;
    if (result->outcome == FAULTLINE_UPLOAD_PREVIEWED)
        printf("%s would send\n%s", result->id, result->detail);
    else if (result->outcome == FAULTLINE_UPLOAD_SENT)
        printf("%s sent%s%s%s\n", result->id, result->shrunk ? ", shrunk to fit," : "",
               *result->detail ? " as " : "", result->detail);
    else
        printf("%s %s: %s\n", result->id,
               result->outcome == FAULTLINE_UPLOAD_REJECTED ? "rejected" : "still pending",
               result->detail);
}

static bool is_on(const char *variable)
{
    const char *value = getenv(variable);
    return value && strcmp(value, "1") == 0;
}

static unsigned chosen_flags(void)
{
    return (dry_run ? FAULTLINE_UPLOAD_DRY_RUN : 0) |
           (frames_only ? FAULTLINE_UPLOAD_FRAMES_ONLY : 0) |
           (retry ? FAULTLINE_UPLOAD_RETRY_REJECTED : 0) |
           (ignore_consent ? FAULTLINE_UPLOAD_IGNORE_CONSENT : 0) |
           (automatic ? FAULTLINE_UPLOAD_UNATTENDED : 0) |
           (no_wait ? FAULTLINE_UPLOAD_NO_WAIT : 0) |
           (is_on("FAULTLINE_UPLOAD_NO_SHUTDOWN") ? FAULTLINE_UPLOAD_NO_SHUTDOWN : 0u);
}

static int upload(void)
{
    struct faultline_error error;
    enum faultline_status status = faultline_upload(&options, &error);
    fflush(stdout);
    if (status == FAULTLINE_ERROR_ARGUMENT)
        return command_usage_error("%s", error.message);
    if (status != FAULTLINE_OK)
        return command_fail(&error);
    if (automatic)
        fprintf(stderr, "faultline: uploaded %zu report%s\n", result_count,
                result_count == 1 ? "" : "s");
    else if (result_count == 0)
        puts("Nothing to send.");
    return EXIT_OK;
}

static int run(struct argument_list reports)
{
    static char directory[PATH_MAX], root[PATH_MAX];
    struct faultline_error error;
    if (quiet && (!freopen("/dev/null", "w", stdout) || !freopen("/dev/null", "w", stderr)))
        return EXIT_FAILED;
    if (options.save_directory && !dry_run)
        return command_usage_error("--save needs --dry-run");
    if (automatic && !command_store_option)
        return command_usage_error("--automatic needs --dir, with one program's folder");
    if (!command_store_root(directory, &error))
        return command_fail(&error);
    if (command_store_option && access(directory, F_OK) != 0) {
        error_from_errno(&error, "cannot open %s", directory);
        return command_fail(&error);
    }
    scratch_folder_of(root, directory);
    options.directory = automatic ? root : directory;
    options.folder = automatic ? text_base_name(directory) : NULL;
    options.reports = reports.count > 0 ? reports.items : NULL;
    options.flags = chosen_flags();
    options.timeout_seconds = (unsigned)MIN(timeout, UINT_MAX);
    options.on_result = print_result;
    options.on_progress = !automatic && isatty(STDERR_FILENO) ? draw_progress : NULL;
    return upload();
}

static const struct command_option command_options[] = {
    {"url", 0, "URL", "the server, a Sentry DSN or s3://BUCKET (default: $FAULTLINE_URL)",
     .string = &options.url},
    {"protocol", 'p', "NAME", "breakpad, sentry, zip or s3 (default: by the URL, else breakpad)",
     .string = &options.protocol},
    {"dry-run", 'n', NULL, "send nothing: show what would leave", .flag = &dry_run},
    {"save", 0, "DIR", "with --dry-run, write each request's body here",
     .string = &options.save_directory},
    {"frames-only", 0, NULL, "send no memory and no register contents", .flag = &frames_only},
    {"retry", 0, NULL, "also send reports that were rejected", .flag = &retry},
    {"ignore-consent", 0, NULL, "also send reports whose application has no consent",
     .flag = &ignore_consent},
    {"ca-file", 0, "FILE", "trust these certificate authorities, not the system's",
     .string = &options.ca_file},
    {"timeout", 0, "SECONDS", "how long the server may be silent (default: 30)",
     .number = &timeout},
    {"automatic", 0, NULL, "do as the library does, for the program's folder in --dir",
     .flag = &automatic},
    {"no-wait", 0, NULL, "with --automatic, never wait for backing off to end", .flag = &no_wait},
    {"quiet", 0, NULL, "print nothing", .flag = &quiet},
    COMMAND_STORE_OPTION,
    {NULL},
};

static const struct command command = {
    .name = "upload",
    .operands = "[REPORT...]",
    .summary = "Send pending reports to a server",
    .description =
        "Sends the named reports, or else all that are pending, and succeeds only if all\n"
        "were delivered. An upload key is taken from $FAULTLINE_UPLOAD_KEY.\n",
    .examples = "faultline upload --url https://crashes.example.com/submit\n"
                "faultline upload --url https://KEY@sentry.example.com/42 --frames-only\n"
                "faultline upload --url s3://bucket/crashes --dry-run latest\n",
    .options = command_options,
    .max_operands = SIZE_MAX,
    .run = run,
};

int main(int argc, char **argv)
{
    return command_main(&command, argc, argv);
}
