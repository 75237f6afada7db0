/* A program that uses Faultline's start-up API. */
#include "tests/programs/scenario.h"

#include <faultline/faultline.h>

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>

#define OK(call) REQUIRE((call) == FAULTLINE_OK)
#define START(...)                                                                                 \
    OK(faultline_init(&(struct faultline_options){sizeof(struct faultline_options), __VA_ARGS__}))

static void add_numbered_breadcrumbs(int count)
{
    for (int i = 0; i < count; i++) {
        char message[16];
        snprintf(message, sizeof message, "%d", i);
        faultline_breadcrumb("step", message);
    }
}

SCENARIO(everything)
{
    static const char state[] = "in memory";
    OK(faultline_annotate("early", "before init"));
    START(.product = "Caf\xc3\xa9 ../app", .version = "1.2", .flags = FAULTLINE_COMMAND_LINE,
          .environment = (const char *const[]){"WANTED", "ABSENT", NULL});
    OK(faultline_annotate("user", "first"));
    OK(faultline_annotate("user", "second"));
    OK(faultline_annotate("gone", "soon"));
    OK(faultline_annotate("gone", NULL));
    add_numbered_breadcrumbs(300);
    OK(faultline_attach_file("log", "app.log"));
    OK(faultline_attach_file("missing", "/no/such/file"));
    OK(faultline_attach_memory("state", state, sizeof state - 1));
    OK(faultline_attach_memory("wild", (void *)16, 16));
    OK(faultline_attach_memory("detached", state, 1));
    OK(faultline_detach("detached"));
    REQUIRE(chdir("/") == 0);
    pthread_setname_np(pthread_self(), "main\x1b[2J");
    fault();
}

SCENARIO(fills_the_tables)
{
    char text[1000] = "";
    START();
    for (size_t i = 0; i + 3 < sizeof text; i += 2)
        memcpy(text + i, "\xc3\xa9", 3);
    REQUIRE(faultline_annotate(text, "") == FAULTLINE_ERROR_LIMIT);
    faultline_breadcrumb(text, text);
    for (int i = 0; i < 65; i++) {
        char key[16];
        snprintf(key, sizeof key, "key%d", i);
        REQUIRE(faultline_annotate(key, text) == (i < 64 ? FAULTLINE_OK : FAULTLINE_ERROR_LIMIT));
    }
    OK(faultline_annotate("key0", NULL));
    OK(faultline_annotate("late", "fits"));
    fault();
}

static void *write_forever(void *letter)
{
    char text[200] = "";
    memset(text, *(const char *)letter, sizeof text - 1);
    for (;;) {
        faultline_annotate("shared", text);
        faultline_breadcrumb(letter, text);
    }
    return NULL;
}

SCENARIO(crashes_among_writers)
{
    static char letters[][2] = {"a", "b", "c"};
    START();
    OK(faultline_annotate("shared", "x"));
    for (int i = 0; i < 3; i++)
        start_thread(write_forever, letters[i]);
    usleep(20000);
    fault();
}

static bool on_crash(const struct faultline_crash *crash, void *kind)
{
    faultline_annotate("callback", crash->signal == SIGSEGV ? crash->report_id : "wrong signal");
    if (strcmp(kind, "faults") == 0)
        fault();
    if (strcmp(kind, "aborts") == 0)
        abort();
    if (strcmp(kind, "overflows") == 0)
        recurse();
    if (strcmp(kind, "stalls") == 0)
        idle(NULL);
    if (strcmp(kind, "exits") == 0)
        _exit(7);
    return strcmp(kind, "drops") != 0;
}

SCENARIO(with_callback)
{
    START(.callback = on_crash, .callback_data = arguments[0]);
    fault();
}

SCENARIO(with_reporter)
{
    START(.reporter = arguments[0]);
    fault();
}

static pthread_barrier_t started;

FRAME void *opt_in_and_overflow(void *unused)
{
    pthread_barrier_wait(&started);
    OK(faultline_protect_thread());
    recurse();
    return unused;
}

SCENARIO(older_thread_opts_in)
{
    pthread_barrier_init(&started, NULL, 2);
    pthread_t thread = start_thread(opt_in_and_overflow, NULL);
    START();
    pthread_barrier_wait(&started);
    pthread_join(thread, NULL);
}

static void try_options(struct faultline_options options)
{
    struct sigaction action;
    enum faultline_status status = faultline_init(&options);
    sigaction(SIGSEGV, NULL, &action);
    REQUIRE(status != FAULTLINE_OK && action.sa_handler == SIG_DFL);
    puts(faultline_init_error());
}

SCENARIO(wrong_options)
{
    const size_t size = sizeof(struct faultline_options);
    try_options((struct faultline_options){0});
    try_options((struct faultline_options){size, .flags = 1 << 20});
    try_options((struct faultline_options){size, .product = ""});
    try_options((struct faultline_options){size, .directory = "/dev/null/store"});
    try_options((struct faultline_options){size, .url = "ftp://key@example.com"});
    try_options((struct faultline_options){size, .ca_file = "/no/such/authority"});
    try_options((struct faultline_options){size, .reporter = "/no/such/reporter"});
    try_options(
        (struct faultline_options){size, .directory = "/proc", .flags = FAULTLINE_RUN_FILE});
}

SCENARIO(options_of_other_sizes)
{
    struct {
        struct faultline_options known;
        long added_later;
    } newer = {{sizeof newer}, 1};
    REQUIRE(faultline_init(&newer.known) == FAULTLINE_ERROR_ARGUMENT);
    newer.added_later = 0;
    OK(faultline_init(&newer.known));
    struct faultline_options older = {offsetof(struct faultline_options, version),
                                      .product = "older", .version = (const char *)16};
    OK(faultline_init(&older));
    fault();
}

/* Without a crash. */

FRAME void *sleep_in_poll(void *interruptions)
{
    while (poll(NULL, 0, -1) < 0)
        ++*(atomic_int *)interruptions;
    return NULL;
}

SCENARIO(reports_itself)
{
    static atomic_int interruptions;
    char id[FAULTLINE_ID_SIZE];
    START();
    start_thread(sleep_in_poll, &interruptions);
    usleep(100000);
    int lowest_free = dup(0);
    close(lowest_free);
    OK(faultline_capture_report(
        "curious", arguments[0] ? FAULTLINE_CAPTURE_PARKED : FAULTLINE_CAPTURE_UNDISTURBED, id,
        NULL));
    usleep(100000);
    REQUIRE(dup(0) == lowest_free && waitpid(-1, NULL, WNOHANG | __WALL) < 0);
    printf("%s %d\n", id, interruptions);
    REQUIRE(setuid(getuid()) == 0); /* which needs the signal that parking borrows */
}

static void *return_at_once(void *unused)
{
    return unused;
}

static void *come_and_go(void *unused)
{
    for (;;)
        pthread_join(start_thread(return_at_once, NULL), NULL);
    return unused;
}

static void *take_backtraces_forever(void *unused)
{
    for (void *addresses[8];;)
        faultline_backtrace(addresses, 8);
    return unused;
}

SCENARIO(reports_itself_among_churn)
{
    START(.max_reports = 5);
    start_thread(come_and_go, NULL);
    start_thread(come_and_go, NULL);
    start_thread(take_backtraces_forever, NULL);
    for (int i = 0; i < 40; i++)
        OK(faultline_capture_report(NULL, (enum faultline_capture)(i % 2), NULL, NULL));
}

static void compare_backtraces(int number)
{
    void *ours[64], *theirs[64];
    size_t count = faultline_backtrace(ours, 64);
    size_t their_count = (size_t)backtrace(theirs, 64);
    printf("%d %d\n", number,
           count == their_count && memcmp(ours + 1, theirs + 1, (count - 1) * sizeof *ours) == 0);
}

SCENARIO(takes_backtraces)
{
    START();
    int lowest_free = dup(0);
    close(lowest_free);
    compare_backtraces(0);
    signal(SIGUSR1, compare_backtraces);
    raise(SIGUSR1);
    REQUIRE(dup(0) == lowest_free);
}

/* The padding is full of a return address, which a stale rule would take for the caller. */
SCENARIO(takes_backtraces_through_a_replaced_library)
{
    START();
    void *first_address = NULL, *own[2];
    REQUIRE(backtrace(own, 2) == 2);
    for (int round = 0; round < 4; round++) {
        void *library = dlopen(round % 2 ? "./large.so" : "./small.so", RTLD_NOW);
        int (*call)(void (*)(int), void *) = dlsym(library, "call_from_padded_frame");
        first_address = first_address ? first_address : call;
        REQUIRE(call && call == first_address);
        call(compare_backtraces, own[0]);
        dlclose(library);
    }
}

static void *compare_backtraces_often(void *unused)
{
    for (int i = 0; i < 500; i++)
        compare_backtraces(0);
    return unused;
}

SCENARIO(takes_backtraces_in_many_threads)
{
    START();
    pthread_t threads[32];
    for (size_t i = 0; i < 32; i++)
        REQUIRE(pthread_create(&threads[i], NULL, compare_backtraces_often, NULL) == 0);
    for (size_t i = 0; i < 32; i++)
        pthread_join(threads[i], NULL);
}

FRAME void spin_for(double seconds)
{
    for (clock_t end = clock() + (clock_t)(seconds * CLOCKS_PER_SEC); clock() < end;)
        for (int i = 0; i < 10000000 && !zero; i++)
            continue;
}

SCENARIO(misses_a_heartbeat)
{
    START();
    OK(faultline_watchdog(400));
    for (int i = 0; i < 60; i++) {
        faultline_heartbeat();
        usleep(10000);
    }
    spin_for(1);
    faultline_shutdown();
}

/* Runs that end in other ways. */

SCENARIO(ends)
{
    START(.version = "3");
    printf("%d\n", faultline_last_run_crashed());
    faultline_breadcrumb("phase", "parent");
    if (fork() == 0) {
        faultline_breadcrumb("phase", "child");
        exit(0);
    }
    wait(NULL);
    if (strcmp(arguments[0], "killed") == 0)
        raise(SIGKILL);
    if (strcmp(arguments[0], "waiting") == 0)
        getchar();
    if (strcmp(arguments[0], "reusing") == 0) {
        closefrom(3);
        REQUIRE(open("precious", O_RDWR) == 3);
    }
    if (strcmp(arguments[0], "crashed") == 0 || strcmp(arguments[0], "reusing") == 0)
        fault();
    if (strcmp(arguments[0], "shutdown") == 0) {
        faultline_shutdown();
        _exit(0);
    }
}

/* MAX-REPORTS MAX-BYTES [abort] */
SCENARIO(with_quota)
{
    START(.product = "bounded", .max_reports = (size_t)atol(arguments[0]),
          .max_bytes = (size_t)atol(arguments[1]));
    if (arguments[2])
        abort();
    fault();
}
