// Functions that end in a jump to the C library, and are not called by name.
// Usage: tail_calls NUMBER
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <pthread.h>

#define NOINLINE __attribute__((noinline))
#define INLINE inline __attribute__((always_inline))

static volatile int sink, zero;
static char *volatile nowhere;
static char text[64] = "text";

// Two of these end in functions that the loader chooses by the CPU.
static void copy_bytes(int size)
{
    memcpy(nowhere, text, size + 1);
}
static void copy_string(int)
{
    strcpy(text, nowhere);
}
static void close_file(int)
{
    fclose((FILE *)nowhere);
}
static void count(int step)
{
    sink = step;
}
NOINLINE void by_table(int index)
{
    static void (*const steps[])(int) = {copy_bytes, copy_string, close_file, count};
    steps[index](index);
    sink = 1;
}

static void print(int)
{
    puts(nowhere);
}
static void print_again(int)
{
    puts(nowhere + 1);
}
struct command {
    const char *name;
    int arity;
    void (*run)(int);
};
NOINLINE void by_command(int index)
{
    static const command commands[] = {{"count", 1, count}, {"print", 0, print}};
    commands[index].run(index);
    sink = 2;
}
// Nothing shows which of these ran.
NOINLINE void by_either(int index)
{
    static void (*const steps[])(int) = {print, print_again, count};
    steps[index](index);
    sink = 3;
}

static void initialize()
{
    strcpy(text + 1, nowhere);
}
NOINLINE void by_library()
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialize);
    sink = 4;
}

struct job {
    void (*run)(int);
    int argument;
};
NOINLINE void run_job(const volatile job *next)
{
    next->run(next->argument);
}
NOINLINE void by_wrapper()
{
    volatile job last;
    last.run = close_file;
    last.argument = 1;
    run_job(&last);
    sink = 7;
}

INLINE void clear(int size)
{
    memset(nowhere, 0, size);
}
NOINLINE void interpret(int operation)
{
    switch (operation) {
    case 0:
        sink = 5;
        break;
    case 1:
        puts(text);
        break;
    case 2:
        clear(zero + 9);
        break;
    case 3:
        fflush(stdout);
        break;
    case 4:
        sink = sink * 3;
        break;
    case 5:
        sink = sink - 1;
    }
}

NOINLINE void measure()
{
    printf("%d %s", sink, nowhere + 1);
}
NOINLINE void route(int way)
{
    if (way)
        puts(text);
    else
        measure();
}

int main(int, char **words)
{
    int number = (int)strtol(words[1], nullptr, 10);
    if (number < 3)
        by_table(number);
    else if (number == 3)
        by_command(zero + 1);
    else if (number == 4)
        by_either(zero + 1);
    else if (number == 5)
        by_library();
    else if (number == 6)
        by_wrapper();
    else if (number == 7)
        interpret(zero + 2);
    else
        route(zero);
    sink = 6;
}
