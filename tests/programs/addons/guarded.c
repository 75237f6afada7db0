/* Programs for the heap guard: healthy ones, which it must leave so, and ones that go on after a
 * bug. They are built with -O0, so that every access happens on its own line. */
#include "tests/programs/scenario.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>

static volatile long sink;

/* No allocator has a class of an odd size. */
static bool is_guarded(void *block, size_t odd_size)
{
    return malloc_usable_size(block) == odd_size;
}

static bool is_filled(const char *bytes, int value, size_t size)
{
    return size == 0 || (bytes[0] == (char)value && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static void require_child_exits(pid_t child)
{
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

/* ---- Healthy ---- */

static char *allocate_somehow(unsigned way, size_t size, size_t alignment)
{
    void *block = NULL;
    if (way == 0)
        REQUIRE(posix_memalign(&block, alignment, size) == 0);
    else if (way == 1)
        block = memalign(alignment, size);
    else if (way == 2)
        REQUIRE((block = calloc(1, size)) && is_filled(block, 0, size));
    else
        block = malloc(size);
    REQUIRE(block && (uintptr_t)block % (way < 2 ? alignment : size < 16 ? 8 : 16) == 0);
    return block;
}

/* Each block is filled with its own index, as far as it is said to be usable. */
static void *churn(void *seed_pointer)
{
    enum { BLOCKS = 64 };
    unsigned seed = (unsigned)(uintptr_t)seed_pointer;
    char *blocks[BLOCKS] = {0};
    size_t sizes[BLOCKS] = {0};
    for (int step = 0; step < 1500; step++) {
        int i = rand_r(&seed) % BLOCKS;
        size_t size = 1 + (size_t)rand_r(&seed) % (step % 16 ? 300 : 90000);
        REQUIRE(is_filled(blocks[i], i, sizes[i]));
        if (rand_r(&seed) % 3 == 0) {
            blocks[i] = realloc(blocks[i], size);
            REQUIRE(is_filled(blocks[i], i, size < sizes[i] ? size : sizes[i]));
        } else {
            errno = EDOM;
            free(blocks[i]);
            REQUIRE(errno == EDOM);
            blocks[i] = allocate_somehow((unsigned)rand_r(&seed) % 5, size,
                                         (size_t)8 << rand_r(&seed) % 12);
        }
        sizes[i] = malloc_usable_size(blocks[i]);
        REQUIRE(sizes[i] >= size);
        memset(blocks[i], i, sizes[i]);
    }
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i]);
    return NULL;
}

SCENARIO(threads_and_forks)
{
    pthread_t threads[3];
    for (uintptr_t i = 0; i < 3; i++)
        threads[i] = start_thread(churn, (void *)i);
    for (uintptr_t i = 0; i < 2; i++) {
        char *inherited = strdup("parent");
        pid_t child = fork();
        if (child == 0) {
            free(inherited);
            churn((void *)(10 + i));
            _exit(0);
        }
        require_child_exits(child);
        REQUIRE(strcmp(inherited, "parent") == 0);
    }
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

SCENARIO(edges)
{
    volatile size_t huge = SIZE_MAX / 2 + 2;
    void *block = malloc(33), *unchanged = &block;
    REQUIRE(is_guarded(block, 33));
    REQUIRE(!calloc(huge, 2) && !reallocarray(block, huge, 2) && errno == ENOMEM);
    REQUIRE(posix_memalign(&unchanged, 24, 8) == EINVAL && unchanged == &block);
    free(block);
    void *empty = malloc(0), *other = malloc(0);
    REQUIRE(empty && other && empty != other);
    free(empty);
    free(other);
}

SCENARIO(count_guarded)
{
    int count = 0;
    for (int i = 0; i < 100000; i++) {
        void *block = malloc(33);
        count += is_guarded(block, 33);
        free(block);
    }
    printf("%d\n", count);
}

SCENARIO(count_mappings)
{
    for (int i = 0; i < 50000; i++)
        REQUIRE(malloc(i % 100 ? 40 : 30000) != NULL);
    FILE *maps = fopen("/proc/self/maps", "r");
    int count = 0;
    for (int c; (c = getc(maps)) != EOF;)
        count += c == '\n';
    printf("%d\n", count);
}

static void unprotect(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    sink = mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE) + 1;
}

SCENARIO(protects_its_own_block)
{
    char *page = valloc(4096);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = unprotect, .sa_flags = SA_SIGINFO},
              NULL);
    REQUIRE(mprotect(page, 4096, PROT_NONE) == 0);
    page[0] = 1;
    REQUIRE(sink == 1);
    free(page);
}

static void allocate_on_fiber(void)
{
    void *block = malloc(33);
    sink = is_guarded(block, 33);
    free(block);
}

/* The argument is the size of the stack, which lies above a guard page. */
SCENARIO(small_stack)
{
    size_t size = (size_t)atol(arguments[0]);
    char *stack = mmap(NULL, 65536 + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack + 65536, size, PROT_READ | PROT_WRITE);
    ucontext_t fiber, back;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack + 65536, .ss_size = size};
    fiber.uc_link = &back;
    makecontext(&fiber, allocate_on_fiber, 0);
    swapcontext(&back, &fiber);
    REQUIRE(sink == 1);
}

#define FIND(name) dlsym(RTLD_DEFAULT, name)

/* With jemalloc or tcmalloc these are its functions. With glibc they are ours alone. */
SCENARIO(extensions)
{
    void (*sized_free)(void *, size_t, int) = FIND("sdallocx");
    void *(*resize)(void *, size_t, int) = FIND("rallocx");
    size_t (*resize_in_place)(void *, size_t, size_t, int) = FIND("xallocx");
    size_t (*size_of)(void *) = FIND("tc_malloc_size");
    void (*tc_free)(void *) = FIND("tc_free");
    for (size_t size = 33; size < 10000000; size = size * 9 + 2) {
        char *block = memset(malloc(size), 7, size);
        REQUIRE(size_of(block) >= size && resize_in_place(block, size, 0, 0) >= size);
        block = resize(block, 2 * size, 0);
        REQUIRE(is_filled(block, 7, size));
        sized_free(block, 2 * size, 0);
        tc_free(malloc(size));
    }
}

/* The arguments are a library, and "deep" or "local". */
SCENARIO(plugin)
{
    int flags = strcmp(arguments[1], "deep") == 0 ? RTLD_DEEPBIND : 0;
    for (int i = 0; i < 2; i++) {
        void *library = dlopen(arguments[0], RTLD_NOW | flags);
        REQUIRE(library != NULL);
        int (*run)(char *) = dlsym(library, "run_plugin");
        REQUIRE(run(strdup("to be freed")) == 0 && dlclose(library) == 0);
    }
}

/* ---- Bugs in guarded blocks ---- */

FRAME char *make_name(size_t size)
{
    return memset(malloc(size), 'n', size);
}

FRAME void drop_name(char *name)
{
    free(name);
}

FRAME int first_reader(const char *name)
{
    return name[3];
}

FRAME void second_reader(const char *name)
{
    char copy[8];
    memcpy(copy, name, sizeof copy + (size_t)zero);
    REQUIRE(copy[7] == 'n');
}

FRAME void third_reader(const char *name)
{
    char copy[8];
    memcpy(copy, name, sizeof copy + (size_t)zero);
}

static char *freed_name(void)
{
    char *name = make_name(40);
    drop_name(name);
    return name;
}

SCENARIO(three_places)
{
    for (int i = 0; i < 50; i++) {
        REQUIRE(first_reader(freed_name()) == 'n');
        second_reader(freed_name());
        third_reader(freed_name());
    }
}

static void exit_with_7(int number)
{
    (void)number;
    _exit(7);
}

SCENARIO(has_a_handler)
{
    signal(SIGSEGV, exit_with_7);
    first_reader(freed_name());
    puts("went on");
    fault();
}

static char *stale_name;
static bool faults_in_handler;

static bool is_blocked(int number)
{
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, number);
}

static void read_in_handler(int number)
{
    REQUIRE(is_blocked(SIGSEGV) && is_blocked(number));
    REQUIRE(first_reader(stale_name) == 'n');
    if (faults_in_handler)
        fault();
}

/* The arguments are the handler's flags, and whether it also has a fault of another kind. */
SCENARIO(in_a_masked_handler)
{
    struct sigaction action = {.sa_handler = read_in_handler, .sa_flags = atoi(arguments[0])}, seen;
    sigfillset(&action.sa_mask);
    signal(SIGSEGV, exit_with_7);
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR1, NULL, &seen);
    REQUIRE(seen.sa_handler == read_in_handler && sigismember(&seen.sa_mask, SIGSEGV));
    stale_name = freed_name();
    faults_in_handler = atoi(arguments[1]);
    raise(SIGUSR1);
    REQUIRE(!is_blocked(SIGSEGV) && !is_blocked(SIGUSR1) && !is_blocked(SIGSTKFLT));
}

/* The argument names the call that waits with every signal blocked but one. */
SCENARIO(in_a_wait)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = read_in_handler}, NULL);
    stale_name = freed_name();
    raise(SIGUSR1);
    sigfillset(&mask);
    sigdelset(&mask, SIGUSR1);
    int result =
        strcmp(arguments[0], "ppoll") == 0 ? ppoll(NULL, 0, NULL, &mask) : sigsuspend(&mask);
    REQUIRE(result == -1 && errno == EINTR && is_blocked(SIGUSR1));
    REQUIRE(!is_blocked(SIGSEGV) && !is_blocked(SIGSTKFLT));
}

static int wake_up[2];
static atomic_bool is_polling;

static void *poll_once(void *unused)
{
    is_polling = true;
    REQUIRE(poll(&(struct pollfd){wake_up[0], POLLIN}, 1, -1) == 1);
    return unused;
}

SCENARIO(beside_a_poll)
{
    sigset_t all;
    sigfillset(&all);
    REQUIRE(pipe(wake_up) == 0);
    pthread_t thread = start_thread(poll_once, NULL);
    while (!is_polling)
        sched_yield();
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    first_reader(freed_name());
    REQUIRE(write(wake_up[1], "", 1) == 1);
    pthread_join(thread, NULL);
}

SCENARIO(in_a_child)
{
    char *name = freed_name();
    pid_t child = fork();
    if (child == 0)
        _exit(first_reader(name) != 'n');
    require_child_exits(child);
}

FRAME char *make_label(void)
{
    return malloc(13);
}

/* The argument is the offset to write at. */
SCENARIO(padding)
{
    for (int i = 0; i < 3; i++) {
        char *label = make_label();
        label[atoi(arguments[0])] = 0;
        drop_name(label);
    }
}

SCENARIO(long_overflow)
{
    char *block = make_name(64), *neighbour = make_name(50);
    memset(block, 0, 38000 + (size_t)zero);
    free(neighbour);
    free(block);
}

/* The argument is the stride. It passes a live block and a freed one on its way. */
SCENARIO(endless_overflow)
{
    make_label();
    free(make_label());
    char *block = make_name(64);
    make_label();
    free(make_label());
    for (long step = atol(arguments[0]);; block += step)
        *block = 0;
}

#ifdef __x86_64__
/* It has a frame pointer, and no CFI. */
char *make_name_without_cfi(size_t size);
__asm__(".text; .type make_name_without_cfi, @function; make_name_without_cfi:"
        "push %rbp; mov %rsp, %rbp; call make_name; pop %rbp; ret;"
        ".size make_name_without_cfi, . - make_name_without_cfi");

SCENARIO(without_cfi)
{
    char *name = make_name_without_cfi(40);
    drop_name(name);
    first_reader(name);
}
#endif

SCENARIO(replaced_library)
{
    void *library = dlopen(arguments[0], RTLD_NOW);
    REQUIRE(library);
    char *name = ((char *(*)(void))dlsym(library, "make"))();
    REQUIRE(dlclose(library) == 0 && dlopen(arguments[1], RTLD_NOW));
    drop_name(name);
    first_reader(name);
}

SCENARIO(takes_mebibytes)
{
    REQUIRE(malloc((size_t)atoi(arguments[0]) << 20));
    first_reader(freed_name());
}

SCENARIO(system_call)
{
    REQUIRE(write(STDOUT_FILENO, freed_name(), 1) == -1 && errno == EFAULT);
}

/* ---- Bugs in other blocks ---- */

FRAME void drop_again(char *name)
{
    free(name);
}

FRAME void drop_long_before(char *name)
{
    free(name);
}

static void *drop_in_thread(void *name)
{
    drop_name(name);
    return NULL;
}

static void free_many(void)
{
    for (int i = 0; i < 3000; i++)
        free(malloc(500));
}

static void *drop_and_free_many(void *name)
{
    drop_name(name);
    free_many();
    return NULL;
}

/* The argument is the size. An earlier block has had the same address. */
SCENARIO(double_free)
{
    size_t size = (size_t)atol(arguments[0]);
    mallopt(M_MMAP_THRESHOLD, 200000);
    drop_long_before(make_name(size));
    char *name = make_name(size);
    make_name(3000);
    drop_name(name);
    drop_again(name);
}

SCENARIO(double_free_across_threads)
{
    char *name = make_name(5000);
    make_name(5000);
    pthread_join(start_thread(drop_in_thread, name), NULL);
    drop_again(name);
}

/* The first free has been forgotten, and an older one of the same address has not. */
SCENARIO(forgotten_free)
{
    drop_long_before(make_name(5000));
    char *name = make_name(5000);
    make_name(5000);
    pthread_join(start_thread(drop_and_free_many, name), NULL);
    drop_again(name);
}

/* glibc suspects a double free, but the block is live and has overflowed. */
SCENARIO(only_looks_freed)
{
    drop_long_before(make_name(5000));
    char *name = make_name(5000);
    make_name(5000);
    name[malloc_usable_size(name)] &= ~1;
    drop_again(name);
}

SCENARIO(unmapped_block)
{
    char *name = make_name(1 << 20);
    drop_name(name);
    first_reader(name + 5000);
}

SCENARIO(unmapped_by_the_program)
{
    char *name = make_name(1 << 20), *page = name - (uintptr_t)name % 4096;
    drop_name(name);
    REQUIRE(mmap(page, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page);
    munmap(page, 4096);
    first_reader(page + 100);
}

/* The arguments are the word to follow, and how many other blocks of its kind are freed. */
/* free() leaves its mark in a register. With the argument -3, the read is at address 0. */
SCENARIO(unrelated_fault)
{
    char *wild = (char *)strtoul(arguments[0], NULL, 16);
    drop_name(make_name(40));
    first_reader(wild);
}

SCENARIO(follow_freed_pointer)
{
    char **record = calloc(5, sizeof *record);
    for (int i = 0; i < atoi(arguments[1]); i++)
        drop_long_before(make_name(200));
    drop_name((char *)record);
    first_reader(record[atoi(arguments[0])]);
}
