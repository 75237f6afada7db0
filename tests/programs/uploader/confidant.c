/* Crashes with a secret in every place that a report can take one from.
 *
 * Its arguments are steps, taken in order. PRODUCT, REQUIRE_CONSENT and FRAMES_ONLY in the
 * environment set its options. */
#include <faultline/faultline.h>

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

/* In memory, "SECRET" and two zero bytes: an address that a program could use. */
#define SECRET_WORD 0x544552434553

static pthread_barrier_t started;

static void *hold_secret(void *unused)
{
    char secret[] = "SECRET-thread";
    KEEP(secret);
    pthread_barrier_wait(&started);
    for (;;)
        pause();
    return unused;
}

static void plant_secrets(void)
{
    static const char attached[] = "SECRET-attachment";
    faultline_attach_memory("notes.json", attached, strlen(attached));
    faultline_annotate("colour", "SECRET-annotation");
    faultline_annotate("uuid", "taken");
    faultline_annotate("odd\"\r\nkey", "line\r\n--line\xff");
    faultline_breadcrumb("step", "SECRET-breadcrumb");
    KEEP(mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create("SECRET-mapping", 0), 0));
    pthread_t thread;
    pthread_barrier_init(&started, NULL, 2);
    pthread_create(&thread, NULL, hold_secret, NULL);
    pthread_barrier_wait(&started);
}

FRAME static void store(volatile int *where)
{
    __asm__ volatile("" : : "r"(SECRET_WORD));
    *where = 1;
}

FRAME static void smash(void)
{
    ((volatile long *)__builtin_frame_address(0))[1] = SECRET_WORD;
}

FRAME static void take_step(const char *step)
{
    char secret[] = "SECRET-stack";
    void (*volatile wild)(void) = (void (*)(void))SECRET_WORD;
    int *volatile null = NULL;
    KEEP(secret);
    if (strcmp(step, "null") == 0)
        store(null);
    else if (strcmp(step, "pointer") == 0)
        store((int *)wild);
    else if (strcmp(step, "jump") == 0)
        wild();
    else if (strcmp(step, "smash") == 0)
        smash();
    else if (strcmp(step, "assert") == 0)
        assert(!"SECRET-message");
    else if (strcmp(step, "request") == 0)
        faultline_capture_report("SECRET-reason", FAULTLINE_CAPTURE_PARKED, NULL, NULL);
    else if (strncmp(step, "file=", 5) == 0)
        faultline_attach_file(step + 5, step + 5);
    else if (strncmp(step, "key=", 4) == 0)
        faultline_annotate(step + 4, "ada");
    else if (strcmp(step, "give") == 0 || strcmp(step, "withdraw") == 0)
        faultline_set_consent(step[0] == 'g');
    else if (strcmp(step, "wait") == 0)
        puts(waitpid(-1, NULL, __WALL) < 0 && errno == ECHILD ? "no child" : "a child");
    KEEP(secret);
}

int main(int argc, char **argv)
{
    struct faultline_options options = faultline_default_options();
    options.product = getenv("PRODUCT") ? getenv("PRODUCT") : "Confidant";
    options.version = getenv("VERSION") ? getenv("VERSION") : "1.2";
    options.flags = FAULTLINE_COMMAND_LINE |
                    (getenv("REQUIRE_CONSENT") ? FAULTLINE_REQUIRE_CONSENT : 0) |
                    (getenv("FRAMES_ONLY") ? FAULTLINE_FRAMES_ONLY : 0u);
    options.environment = (const char *const[]){"PASSWORD", NULL};
    if (faultline_init(&options) != FAULTLINE_OK)
        return 1;
    plant_secrets();
    for (int i = 1; i < argc; i++)
        take_step(argv[i]);
    return 0;
}
