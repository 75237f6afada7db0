// Destroys its stack, after doing what could confuse the return stack. Each scenario has the
// stack smash <- ... <- its own function <- run <- main.
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <pthread.h>

#define FRAME extern "C" __attribute__((noinline))
#define USE(value) __asm__ volatile("" ::"r"(value) : "memory")

static int *volatile null_pointer;
static char *stack_end;
static bool faults_by_returning;
static jmp_buf landing;

FRAME void smash()
{
    char buffer[32];
    char *volatile start = buffer;
    memset(start, 'A', static_cast<size_t>(stack_end - start));
    USE(buffer);
    if (!faults_by_returning)
        *null_pointer = 1;
}

FRAME void plain()
{
    smash();
}

FRAME void returning()
{
    faults_by_returning = true;
    smash();
}

FRAME void descend(int depth, void (*at_bottom)())
{
    if (depth > 0)
        descend(depth - 1, at_bottom);
    else
        at_bottom();
    USE(depth);
}

FRAME void jump_back()
{
    longjmp(landing, 1);
}

FRAME void after_longjmp()
{
    for (volatile int i = 0; i < 100; i = i + 1)
        if (setjmp(landing) == 0)
            descend(i % 10, jump_back);
    smash();
}

FRAME void throw_back()
{
    throw 1;
}

FRAME void after_exception()
{
    for (int i = 0; i < 100; i++) {
        try {
            descend(i % 10, throw_back);
        } catch (int thrown) {
            USE(thrown);
        }
    }
    smash();
}

FRAME void nothing() {}

FRAME void on_signal(int)
{
    descend(5, nothing);
}

// The signal's stack lies above the frames that it interrupts.
FRAME void after_signal()
{
    struct sigaction action = {};
    action.sa_handler = on_signal;
    action.sa_flags = SA_ONSTACK;
    sigaction(SIGUSR1, &action, nullptr);
    stack_t alternate = {stack_end - 60000, 0, 50000}, before;
    sigaltstack(&alternate, &before);
    raise(SIGUSR1);
    sigaltstack(&before, nullptr);
    smash();
}

__attribute__((always_inline)) static inline void inlined(void (*callee)())
{
    callee();
}

FRAME void through_inlined()
{
    inlined(nothing);
    inlined(smash);
}

FRAME int compare(const void *, const void *)
{
    smash();
    return 0;
}

FRAME void through_library()
{
    int items[2] = {};
    qsort(items, 2, sizeof *items, compare);
}

FRAME void deep()
{
    descend(200, smash);
}

FRAME void *idle_thread(void *)
{
    return nullptr;
}

static long count_mappings()
{
    long count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int character; (character = fgetc(maps)) != EOF;)
        count += character == '\n';
    fclose(maps);
    return count;
}

// Exits with the number of mappings that the later threads have added.
FRAME void many_threads()
{
    long before = 0;
    for (int i = 0; i < 100; i++) {
        pthread_t thread;
        pthread_create(&thread, nullptr, idle_thread, nullptr);
        pthread_join(thread, nullptr);
        before = i == 0 ? count_mappings() : before;
    }
    exit(static_cast<int>(count_mappings() - before));
}

FRAME void run(void (*scenario)())
{
    scenario();
}

__attribute__((no_instrument_function)) int main(int argc, char **argv)
{
#define SCENARIO(name)                                                                             \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)();
    } scenarios[] = {SCENARIO(plain),           SCENARIO(returning),    SCENARIO(after_longjmp),
                     SCENARIO(after_exception), SCENARIO(after_signal), SCENARIO(through_inlined),
                     SCENARIO(through_library), SCENARIO(deep),         SCENARIO(many_threads)};
    char room_for_a_signal_stack[64000];
    USE(room_for_a_signal_stack);
    stack_end = reinterpret_cast<char *>(argv);
    for (const auto &scenario : scenarios)
        if (argc == 2 && strcmp(argv[1], scenario.name) == 0)
            run(scenario.run);
    return 2;
}
