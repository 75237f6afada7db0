/* Times public functions in a process that has been grown along one axis, for wide.py.
 *
 *   calls CASE AXIS SIZE PATH URL
 *
 * PATH is the report to read, or what goes before the names 0.so, 1.so and so on. Prints the
 * nanoseconds that one round of the case takes. */
#include "base/clock.h"
#include "base/macros.h"

#include <faultline/faultline.h>
#include <faultline/reports.h>
#include <faultline/upload.h>

#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MEASURE_FOR (10 * MILLISECOND)
enum { CODE_SIZE = 64, TEXT_SIZE = 512 };

static const char *path, *url;
static size_t size;
static char text[TEXT_SIZE] = "GET /api/orders/1234 returned 200";
static char *block; /* stands for generated code, or is attached */
static struct faultline_list *list;
static struct faultline_report *report;

#define CHECK(condition) ((condition) ? (void)0 : errx(1, "failed: %s", #condition))
#define SUCCEED(call) CHECK((call) == FAULTLINE_OK)

static const char *numbered(const char *before, size_t number, const char *after)
{
    static char name[4096];
    snprintf(name, sizeof name, "%s%zu%s", before, number, after);
    return name;
}

/* ---- The axes. Each of these is called SIZE times. ---- */

static void *sleep_forever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void add_thread(size_t index)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, sleep_forever, NULL) == 0);
    if (index == size - 1)
        usleep(50 * 1000);
}

static void add_module(size_t index)
{
    CHECK(dlopen(numbered(path, index, ".so"), RTLD_NOW));
}

static void add_annotation(size_t index)
{
    SUCCEED(faultline_annotate(numbered("key", index, ""), text));
}

static void add_attachment(size_t index)
{
    SUCCEED(faultline_attach_memory(numbered("name", index, ""), text, sizeof text));
}

static void add_kibibyte(size_t index)
{
    memset(block + index * KIB, (int)index, KIB);
    SUCCEED(faultline_attach_memory("state", block, (index + 1) * KIB));
}

static void add_range(size_t index)
{
    SUCCEED(faultline_register_code(block + index * CODE_SIZE, CODE_SIZE, text));
}

static void add_character(size_t index)
{
    memcpy(text + MIN(index, TEXT_SIZE - 2), "x", 2);
}

static const struct {
    const char *name;
    void (*add)(size_t index);
} axes[] = {
    {"threads", add_thread},         {"modules", add_module}, {"annotations", add_annotation},
    {"attachments", add_attachment}, {"KiB", add_kibibyte},   {"ranges", add_range},
    {"characters", add_character},
};

/* ---- The cases ---- */

static void restart(void)
{
    faultline_shutdown();
    struct faultline_options options = faultline_default_options();
    options.product = "calls";
    options.max_reports = options.max_bytes = SIZE_MAX;
    SUCCEED(faultline_init(&options));
}

static void ask_about_start(void)
{
    CHECK(!faultline_init_error()[0] && !faultline_last_run_crashed());
}

static void *protect(void *unused)
{
    SUCCEED(faultline_protect_thread());
    return unused;
}

static void protect_new_thread(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, protect, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void consent(void)
{
    SUCCEED(faultline_set_consent(true));
}

static void set_fingerprint(void)
{
    SUCCEED(faultline_set_fingerprint(text));
}

static void set_fatal_message(void)
{
    faultline_set_fatal_message(text);
}

static void annotate(void)
{
    SUCCEED(faultline_annotate("user", text));
}

static void leave_breadcrumb(void)
{
    faultline_breadcrumb("http", text);
}

static void attach(void)
{
    SUCCEED(faultline_attach_file("log", "/dev/null"));
    SUCCEED(faultline_attach_memory("log", text, sizeof text));
    SUCCEED(faultline_detach("log"));
}

static void name_code(void)
{
    static size_t round;
    const char *start = block + (size + round++ % size) * CODE_SIZE;
    SUCCEED(faultline_register_code(start, CODE_SIZE, text));
    SUCCEED(faultline_unregister_code(start));
}

static void capture(void)
{
    SUCCEED(faultline_capture_report("timed", FAULTLINE_CAPTURE_UNDISTURBED, NULL, NULL));
}

static void capture_parked(void)
{
    SUCCEED(faultline_capture_report("timed", FAULTLINE_CAPTURE_PARKED, NULL, NULL));
}

static void trace_back(void)
{
    void *addresses[256];
    CHECK(faultline_backtrace(addresses, COUNT(addresses)) > 2);
}

static void watch(void)
{
    SUCCEED(faultline_watchdog(60 * 1000));
    SUCCEED(faultline_watchdog(0));
}

static void open_list(void)
{
    faultline_list_close(list);
    CHECK(list = faultline_list_open(NULL, NULL));
}

static void read_entries(void)
{
    for (size_t i = 0; i < size; i++)
        CHECK(faultline_list_entry(list, i));
}

static void open_report(void)
{
    faultline_report_close(report);
    CHECK(report = faultline_report_open(path, NULL, NULL));
}

static void read_frames(void)
{
    const struct faultline_thread *thread;
    for (size_t t = 0; (thread = faultline_report_thread(report, t)) != NULL; t++)
        for (size_t i = 0; i < thread->frame_count; i++)
            CHECK(faultline_report_frame(report, t, i));
}

static void read_values(void)
{
    for (size_t t = 0; t < faultline_report_count(report, "/threads"); t++)
        CHECK(faultline_report_get(report, numbered("/threads/", t, "/tid")));
}

static void read_keys(void)
{
    for (size_t i = 0; i < size; i++)
        CHECK(faultline_report_key(report, "/annotations", i));
}

static void read_attachment(void)
{
    size_t length;
    CHECK(faultline_report_attachment(report, 0, &length));
}

static void upload(void)
{
    struct faultline_upload_options options = {sizeof options, url};
    SUCCEED(faultline_upload(&options, NULL));
}

static const struct timed_case {
    const char *name; /* the functions that it times, and after a colon which use of them */
    void (*run)(void), (*prepare)(void);
    bool runs_once; /* because it changes the store */
} cases[] = {
    {"default_options,init,shutdown", restart},
    {"init_error,last_run_crashed", ask_about_start},
    {"protect_thread", protect_new_thread},
    {"set_consent", consent},
    {"annotate", annotate},
    {"set_fingerprint", set_fingerprint},
    {"set_fatal_message", set_fatal_message},
    {"breadcrumb", leave_breadcrumb},
    {"attach_file,attach_memory,detach", attach},
    {"register_code,unregister_code", name_code},
    {"capture_report", capture, .runs_once = true},
    {"capture_report:parked", capture_parked, .runs_once = true},
    {"backtrace", trace_back},
    {"watchdog", watch},
    {"heartbeat", faultline_heartbeat},
    {"list_open,list_close", open_list},
    {"list_entry", read_entries, open_list},
    {"report_open,report_close", open_report},
    {"report_thread,report_frame", read_frames, open_report},
    {"report_get,report_count", read_values, open_report},
    {"report_key", read_keys, open_report},
    {"report_attachment", read_attachment, open_report},
    {"upload", upload, .runs_once = true},
};

static double measure(const struct timed_case *timed)
{
    for (uint64_t rounds = 1;; rounds *= 4) {
        uint64_t start = clock_read(CLOCK_MONOTONIC);
        for (uint64_t i = 0; i < rounds; i++)
            timed->run();
        uint64_t elapsed = clock_read(CLOCK_MONOTONIC) - start;
        if (timed->runs_once || elapsed >= MEASURE_FOR)
            return (double)elapsed / (double)rounds;
    }
}

__attribute__((noinline)) static double measure_at(size_t depth, const struct timed_case *timed)
{
    volatile double result = depth > 0 ? measure_at(depth - 1, timed) : measure(timed);
    return result;
}

int main(int argc, char **argv)
{
    if (argc != 6 || (size = strtoul(argv[3], NULL, 10)) == 0)
        errx(2, "usage: calls CASE AXIS SIZE PATH URL");
    const char *axis = argv[2];
    path = argv[4];
    url = argv[5];
    CHECK(block = calloc(size, KIB));
    restart();
    const struct timed_case *timed = cases;
    while (strcmp(timed->name, argv[1]) != 0)
        CHECK(++timed < cases + COUNT(cases));
    for (size_t i = 0; i < COUNT(axes); i++)
        for (size_t index = 0; strcmp(axes[i].name, axis) == 0 && index < size; index++)
            axes[i].add(index);
    if (timed->prepare)
        timed->prepare();
    printf("%.1f\n", measure_at(strcmp(axis, "frames") == 0 ? size : 0, timed));
    return 0;
}
