/* Compares faultline_backtrace() with the compiler's unwinder in the scenario that the first
 * argument names. Built with -DLOCALS=N it is a library with one function of that frame size. */
#define FRAME __attribute__((noipa))
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

#ifdef LOCALS

FRAME void call_back(void (*function)(void))
{
    /* A wrong rule then finds a return address that looks right. */
    void *volatile locals[LOCALS];
    for (int i = 0; i < LOCALS; i++)
        locals[i] = __builtin_return_address(0);
    function();
    KEEP(locals);
}

#else

#include <faultline/faultline.h>

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { CAPACITY = 256, STACK_SIZE = 256 * 1024, PAGE = 64 * 1024 };
enum { OFTEN = 600 }; /* so many walks put a stack in the stack cache */

static char **arguments;

static void require(int condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        _exit(1);
    }
}

/* The first call fills the frame cache, and the later ones use it and then the stack cache. */
FRAME static void check(void)
{
    void *truth[CAPACITY], *found[CAPACITY + 1];
    size_t depth = (size_t)backtrace(truth, CAPACITY);
    const size_t capacities[] = {2, 2, CAPACITY, CAPACITY, depth, depth - 1, 1, 0, CAPACITY + 1};
    for (size_t turn = 0; turn < 3 * OFTEN; turn++) {
        size_t i = turn % (sizeof capacities / sizeof *capacities);
        size_t expected = capacities[i] < depth ? capacities[i] : depth;
        found[expected] = found;
        errno = EDOM;
        size_t count = faultline_backtrace(found, capacities[i]);
        require(count == expected && found[expected] == found, "the number of frames");
        require(count < 2 || !memcmp(found + 1, truth + 1, (count - 1) * sizeof *found), "frames");
        require(errno == EDOM, "errno");
    }
}

static void require_no_invented_frame(void **found, size_t count, void **truth, size_t depth)
{
    require(count >= 1, "a frame");
    for (size_t at = 1, next = 1; at < count; at++) {
        while (next < depth && truth[next] != found[at])
            next++;
        require(next++ < depth, "no invented frame");
    }
}

FRAME static void recurse(int depth)
{
    depth > 0 ? recurse(depth - 1) : check();
    KEEP(depth);
}

FRAME static void with_alloca(int size, void (*next)(void))
{
    KEEP(alloca((size_t)size));
    next();
    KEEP(size);
}

FRAME static void realigned(void)
{
    _Alignas(128) char aligned[128];
    KEEP(aligned);
    KEEP(alloca((size_t)getpagesize()));
    with_alloca(24, check);
    KEEP(aligned);
}

FRAME static void huge(void)
{
    char locals[600 * 1024];
    KEEP(locals);
    realigned();
    KEEP(locals);
}

static int compare(const void *a, const void *b)
{
    check();
    return *(const int *)a - *(const int *)b;
}

#ifdef __x86_64__
/* Its CFA is in a register that the cache does not follow, and its code does not show that. */
void based_on_rbx(void (*next)(void));
__asm__(".text; based_on_rbx: .cfi_startproc; push %rbx; .cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbx, -16; mov %rsp, %rbx; .cfi_def_cfa_register %rbx; and $-256, %rsp\n"
        "call *%rdi; xchg %rbx, %rsp; pop %rbx; .cfi_def_cfa %rsp, 8; ret; .cfi_endproc");
#else
#define based_on_rbx(next) next()
#endif

static void shapes(void)
{
    int numbers[] = {3, 1, 2};
    for (int size = 16; size < 10000; size *= 9)
        with_alloca(size, realigned);
    huge();
    recurse(10);
    recurse(1000);
    based_on_rbx(check);
    based_on_rbx(realigned);
    qsort(numbers, 3, sizeof *numbers, compare);
}

static void *map_stack(void *address, size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0);
    void *stack = mmap(address, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    require(stack != MAP_FAILED, "mmap");
    return stack;
}

static void on_signal(int number)
{
    if (number == SIGUSR1)
        raise(SIGUSR2);
    realigned();
    KEEP(number);
}

static void signals(void)
{
    sigaltstack(&(stack_t){.ss_sp = map_stack(NULL, STACK_SIZE), .ss_size = STACK_SIZE}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    raise(SIGUSR1);
}

static void run_on(char *stack, size_t size, void (*function)(void))
{
    ucontext_t fiber, back;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    fiber.uc_link = &back;
    makecontext(&fiber, function, 0);
    swapcontext(&back, &fiber);
}

static void fibers(void)
{
    for (int i = 0; i < 2; i++)
        run_on(map_stack(NULL, STACK_SIZE), STACK_SIZE, realigned);
}

/* ---- Different stacks that end at the same sp ---- */

static char *common_sp; /* NULL until the first stack has chosen it */
static int walk_count = OFTEN;

FRAME static void check_whole(void)
{
    void *truth[CAPACITY], *found[CAPACITY];
    size_t depth = (size_t)backtrace(truth, CAPACITY);
    for (int i = 0; i < walk_count; i++)
        require(faultline_backtrace(found, CAPACITY) == depth &&
                    !memcmp(found + 1, truth + 1, (depth - 1) * sizeof *found),
                "the frames at a known sp");
}

FRAME static void check_at_common_sp(void)
{
    char *here = __builtin_frame_address(0);
    common_sp = common_sp ? common_sp : here - 2048;
    require(here > common_sp, "room above the common sp");
    char *gap = alloca((size_t)(here - common_sp));
    check_whole();
    KEEP(gap);
}

/* Each digit chooses a frame. None clears its locals, so earlier stacks still show in them. */
static void descend(unsigned path);

#define SIZED_FRAME(name, size)                                                                    \
    FRAME static void name(unsigned path)                                                          \
    {                                                                                              \
        char locals[size];                                                                         \
        KEEP(locals);                                                                              \
        if (path % 2) {                                                                            \
            descend(path / 2);                                                                     \
            KEEP(1);                                                                               \
        } else {                                                                                   \
            descend(path / 2);                                                                     \
            KEEP(2);                                                                               \
        }                                                                                          \
    }
SIZED_FRAME(small_frame, 16)
SIZED_FRAME(large_frame, 80)

FRAME static void variable_frame(unsigned path)
{
    KEEP(alloca(16 + 64 * (path % 2)));
    descend(path / 2);
    KEEP(path);
}

FRAME static void descend(unsigned path)
{
    static void (*const frames[])(unsigned) = {small_frame, large_frame, variable_frame};
    path == 0 ? check_at_common_sp() : frames[path % 3](path / 3);
    KEEP(path);
}

static void look_alike(void)
{
    enum { PATHS = 6 * 6 * 6 };
    for (unsigned known = 0; known < PATHS; known += 5)
        for (unsigned path = 0; path <= PATHS; path++) {
            walk_count = path % 64 ? 1 : OFTEN;
            descend(path % 64 ? path : known);
        }
}

/* The second fiber has lost the top of the stack that the first was walked on. */
static void shrunk_fiber(void)
{
    char *stack = map_stack(NULL, STACK_SIZE + PAGE);
    run_on(stack, STACK_SIZE + 1024, check_at_common_sp);
    mprotect(stack + STACK_SIZE, PAGE, PROT_NONE);
    run_on(stack, STACK_SIZE, check_at_common_sp);
}

static pthread_barrier_t barrier;

static void *run_thread(void *function)
{
    pthread_barrier_wait(&barrier);
    ((void (*)(void))function)();
    return NULL;
}

static void in_threads(unsigned count, void (*function)(void))
{
    pthread_t started[8];
    pthread_barrier_init(&barrier, NULL, count);
    for (unsigned i = 0; i < count; i++)
        require(pthread_create(&started[i], NULL, run_thread, function) == 0, "pthread_create");
    for (unsigned i = 0; i < count; i++)
        pthread_join(started[i], NULL);
}

static bool is_cached;

/* Before the frames are cached, a thread that is preempted inside libunwind can hide some. */
FRAME static void check_often(void)
{
    void *truth[CAPACITY], *found[CAPACITY];
    size_t depth = (size_t)backtrace(truth, CAPACITY);
    for (int i = 0; i < 2000; i++) {
        size_t count = faultline_backtrace(found, CAPACITY);
        require_no_invented_frame(found, count, truth, depth);
        require(count == depth || !is_cached, "the number of frames");
    }
}

static void below_alloca(void)
{
    with_alloca(100, check_often);
    KEEP(0);
}

static void threads(void)
{
    in_threads(8, below_alloca);
    is_cached = true;
    in_threads(1, below_alloca);
    in_threads(8, below_alloca);
    in_threads(1, shapes);
}

/* The libraries are loaded in turn at one address, and differ only in the size of a frame. */
static void reload(void)
{
    void *first = NULL;
    for (char **path = arguments; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        require(library != NULL, "dlopen");
        void (*call_back)(void (*)(void)) = dlsym(library, "call_back");
        first = first ? first : call_back;
        require(call_back == first, "the same address");
        call_back(check);
        dlclose(library);
    }
}

static void (*library_call_back)(void (*)(void));
static char *frame_in_library;
static size_t gap_size;

FRAME static void note_frame(void)
{
    frame_in_library = __builtin_frame_address(0);
}

FRAME static void call_back_below_gap(void (*function)(void))
{
    KEEP(alloca(gap_size));
    library_call_back(function);
    KEEP(function);
}

/* The second library has a smaller frame, and one more caller makes up the difference. Every return
 * address of the first stack is then in its old place, but that caller lies between two of them. */
static void reload_in_place(void)
{
    char *first_frame = NULL;
    for (volatile int i = 0; i < 2; i++) {
        void *library = dlopen(arguments[i], RTLD_NOW);
        require(library != NULL, "dlopen");
        library_call_back = dlsym(library, "call_back");
        void (*volatile call)(void (*)(void)) = i ? call_back_below_gap : library_call_back;
        gap_size = 16;
        call(note_frame);
        first_frame = i ? first_frame : frame_in_library;
        gap_size += (size_t)(frame_in_library - first_frame);
        call(note_frame);
        require(frame_in_library == first_frame, "the same sp");
        call(check_whole);
        dlclose(library);
    }
}

/* The caller's frame pointer and return address are overwritten with each of these in turn. */
static uintptr_t wild_values[10];

FRAME static void walk_damaged(void)
{
    uintptr_t volatile *record = __builtin_frame_address(0);
    void *truth[CAPACITY], *found[CAPACITY];
    size_t depth = faultline_backtrace(truth, CAPACITY);
    const size_t damage_count = 2 * sizeof wild_values / sizeof *wild_values;
    /* The damage comes before the stack cache knows the stack, and again afterwards. */
    for (size_t turn = 0; turn < 2 * damage_count + OFTEN; turn++) {
        size_t i = turn % damage_count;
        uintptr_t saved = record[i % 2];
        if (turn < damage_count || turn >= damage_count + OFTEN)
            record[i % 2] = wild_values[i / 2];
        size_t count = faultline_backtrace(found, CAPACITY);
        record[i % 2] = saved;
        require_no_invented_frame(found, count, truth, depth);
    }
}

static void below_frame_pointer(void)
{
    with_alloca(64, walk_damaged);
    KEEP(0);
}

static void wild_stacks(void)
{
    /* The top of this stack is unmapped once a fiber has been walked on it. */
    char *stack = map_stack(NULL, STACK_SIZE + 2 * PAGE), *end = stack + STACK_SIZE;
    run_on(stack, STACK_SIZE + 2 * PAGE, realigned);
    mprotect(end, 2 * PAGE, PROT_NONE);
    uintptr_t top = (uintptr_t)end;
    uintptr_t values[] = {
        0,       1,        -(uintptr_t)8, UINTPTR_MAX / 255 * 'A', top - 12,
        top - 8, top + 64, top + PAGE,    top + 2 * PAGE - 512,    UINTPTR_MAX >> 17};
    memcpy(wild_values, values, sizeof values);
    below_frame_pointer();
    run_on(stack, STACK_SIZE, below_frame_pointer);
}

static void wild(void)
{
    wild_stacks();
    in_threads(1, wild_stacks);
}

#ifdef __x86_64__
static atomic_int steps, exchanges;

/* This needs libunwind's mutex, because no earlier walk has been here. */
FRAME static void walk_anew(void)
{
    void *found[CAPACITY];
    size_t count = faultline_backtrace(found, 2);
    _exit(count == 2 && found[1] == __builtin_return_address(0) ? 0 : 1);
}

/* The child is what another thread's fork() would make: the interrupted walk never goes on. Right
 * after an exchange, that walk may hold a mutex. */
static void on_trap(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    static bool was_exchange;
    const unsigned char *code = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    void *found[CAPACITY];
    int status;
    if (was_exchange) {
        exchanges++;
        pid_t child = fork();
        if (child == 0)
            walk_anew();
        require(waitpid(child, &status, 0) == child && status == 0, "the child");
    }
    /* The first walk caches the frames of this handler. Another would do the interrupted one's
     * work. */
    if (was_exchange || steps++ == 0 || (exchanges > 0 && steps % 61 == 0)) {
        size_t count = faultline_backtrace(found, 12);
        require(memmem(found, count * sizeof *found, &code, sizeof code) != NULL,
                "a walk inside a walk");
    }
    was_exchange = code[(code[0] & 0xf0) == 0x40] == 0x87;
}

void toggle_trap_flag(void);
__asm__(".text; toggle_trap_flag: .cfi_startproc; pushfq; .cfi_adjust_cfa_offset 8\n"
        "xorq $0x100, (%rsp); popfq; .cfi_adjust_cfa_offset -8; ret; .cfi_endproc");

/* Interrupts a walk after each instruction, libunwind's among them. */
FRAME static void walk_interrupted(void)
{
    void *found[2];
    toggle_trap_flag();
    size_t count = faultline_backtrace(found, 2);
    toggle_trap_flag();
    require(count == 2 && found[1] == __builtin_return_address(0), "the interrupted walk");
}

static void reenter(void)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    toggle_trap_flag();
    toggle_trap_flag();
    walk_interrupted();
    require(exchanges >= 2, "a mutex was taken");
}

/* Like a JIT's code, it has no CFI and nothing tells who called it. */
void call_on(void (*function)(void), void *stack_top);
__asm__(
    ".pushsection .text; call_on: xor %ebp, %ebp; mov %rsi, %rsp; call *%rdi; ud2; .popsection");

/* Its CFI is that of a function which switches stacks in inline assembly. */
void start_fiber(void (*function)(void), void *stack_top, void *frame_pointer);
__asm__(".pushsection .text; start_fiber: .cfi_startproc; .cfi_def_cfa %rbp, 16\n"
        ".cfi_offset %rbp, -16; mov %rdx, %rbp; mov %rsi, %rsp; call *%rdi; ud2; .cfi_endproc\n"
        ".popsection");

static char *creator_stack;

static void outlive_creator(void)
{
    void *found[3];
    for (volatile int i = 0; i <= OFTEN; i++) {
        volatile int protection = i < OFTEN ? PROT_READ : PROT_NONE;
        mprotect(creator_stack, STACK_SIZE, protection);
        size_t count = faultline_backtrace(found, 3);
        require(count == (i < OFTEN ? 3 : 2), "the frames of a fiber");
    }
    _exit(0);
}

FRAME static void create_fiber(void)
{
    start_fiber(outlive_creator, creator_stack - PAGE, __builtin_frame_address(0));
    KEEP(0);
}

static void creator_main(void)
{
    with_alloca(16, create_fiber);
    KEEP(0);
}

static void orphan(void)
{
    creator_stack = (char *)map_stack(NULL, 2 * STACK_SIZE) + STACK_SIZE;
    run_on(creator_stack, STACK_SIZE, creator_main);
}

static char *above_stack;

static void search_and_exit(void)
{
    void *found[CAPACITY];
    unsigned char is_touched;
    require(faultline_backtrace(found, CAPACITY) >= 1, "a frame");
    require(mincore(above_stack, 1, &is_touched) == 0 && !(is_touched & 1), "an untouched page");
    _exit(0);
}

/* Thread-local data lies at the top of a thread's stack, above every return address. */
static void *run_at_top(void *unused)
{
    static _Thread_local _Alignas(16) char top[32 * 1024];
    call_on(search_and_exit, top + sizeof top - 64);
    return unused;
}

static void bounded(void)
{
    char *stack =
        mmap(NULL, STACK_SIZE + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(stack, STACK_SIZE + PAGE, MADV_NOHUGEPAGE);
    above_stack = stack + STACK_SIZE + PAGE / 2;
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK_SIZE);
    require(pthread_create(&thread, &attributes, run_at_top, NULL) == 0, "a thread");
    pthread_join(thread, NULL);
}
#else
#define bounded NULL
#define reenter NULL
#define orphan NULL
#endif

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"shapes", shapes},
                     {"signals", signals},
                     {"fibers", fibers},
                     {"threads", threads},
                     {"reload", reload},
                     {"wild", wild},
                     {"reenter", reenter},
                     {"bounded", bounded},
                     {"look_alike", look_alike},
                     {"shrunk_fiber", shrunk_fiber},
                     {"reload_in_place", reload_in_place},
                     {"orphan", orphan}};
    require(argc >= 2 && faultline_init(NULL) == FAULTLINE_OK, "faultline_init");
    arguments = argv + 2;
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    return 2;
}

#endif
