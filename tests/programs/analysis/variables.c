/* Crashes under frames whose arguments and locals are of many types and have known values. */
#include <complex.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define OUTLINED __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))
#define KEEP(value) __asm__ volatile("" : : "r"(value))
#define KEEP_IN_MEMORY(object) __asm__ volatile("" : : "r"(&(object)) : "memory")

enum colour { RED, GREEN = 5, BLUE = -3 };
enum access { READ = 1, WRITE = 2, EXECUTE = 4 };

struct point {
    int x, y;
};

struct record {
    const char *label;
    struct point corners[2];
    unsigned small : 3;
    int negative : 7;
    bool flag : 1;
    enum colour colour;
    union {
        uint32_t word;
        uint8_t bytes[4];
    };
};

int *volatile nowhere;
volatile int seed = 7;

INLINED void store(int *target, int amount)
{
    int doubled = amount * 2;
    *target = doubled;
}

OUTLINED int innermost(long wide, unsigned char byte, struct point pair, double ratio,
                       int passed_on)
{
    const int constant = -12;
    long derived = wide + 5;
    store(nowhere, pair.x);
    KEEP(wide);
    KEEP(byte);
    KEEP(pair.y);
    return (int)(ratio * passed_on) + constant + (int)derived;
}

/* Nothing here keeps `forgotten`, but the caller does. */
OUTLINED int forgetful(int forgotten, int lost)
{
    int result = innermost(-5000000000L * seed, (unsigned char)(seed + 58),
                           (struct point){seed, -seed}, 0.25 * seed, forgotten + lost);
    KEEP(result);
    return result + 1;
}

INLINED int inlined_outer(int kept)
{
    int shadowed = kept + 1;
    {
        short inner = (short)-kept;
        shadowed += forgetful(kept, seed * 3);
        KEEP(inner);
    }
    KEEP(kept);
    return shadowed;
}

OUTLINED int typed(int length, struct point *where, int (*callback)(int, int))
{
    static int calls = 1;
    static const int table[3] = {10, 20, 30};
    struct record record = {"corner", {{1, 2}, {3, 4}}, 5, -9, true, BLUE, {0x04030201}};
    char text[32] = "say \"hi\"\n\033[2J\xff\xc3\xa9";
    const char *literal = "in the binary", *on_heap = strdup("on the heap"), *null = NULL;
    float single = 0.1F;
    double precise = -1e100 / 3;
    long double extended = 1.5L;
    double complex both = 1.0 + 2.0 * I;
    uint64_t largest = UINT64_MAX;
    __int128 huge = (__int128)1 << 100;
    enum colour unnamed = 77;
    enum access mode = READ | EXECUTE;
    int matrix[2][3] = {{1, 2, 3}, {4, 5, 6}}, many[100] = {0}, varying[length];
    for (int i = 0; i < length; i++)
        varying[i] = i * i;
    const void *all[] = {&calls, table,    &record,  text,      &literal, &on_heap,
                         &null,  &single,  &precise, &extended, &both,    &largest,
                         &huge,  &unnamed, &mode,    matrix,    many,     varying};
    KEEP_IN_MEMORY(all);
    calls++;
    int result = inlined_outer(seed * 6);
    KEEP_IN_MEMORY(all);
    KEEP(where);
    KEEP(callback);
    KEEP(length);
    return result;
}

OUTLINED int reached_by_tail_call(int argument)
{
    int result = forgetful(argument, seed);
    KEEP(result);
    return result + 1;
}

/* The caller's record of its call says 100, which is not what the next frame was given. */
OUTLINED int tail_caller(int argument)
{
    return reached_by_tail_call(argument + seed);
}

OUTLINED int recurse(int depth)
{
    volatile char padding[200] = {0};
    return seed ? recurse(depth + 1) + padding[0] : 0;
}

int main(int argc, char **argv)
{
    const char *scenario = argc > 1 ? argv[1] : "";
    struct point origin = {11, 22};
    int result;
    if (strcmp(scenario, "tail-call") == 0)
        result = tail_caller(100);
    else if (strcmp(scenario, "overflow") == 0)
        result = recurse(0);
    else if (strcmp(scenario, "null-call") == 0)
        result = ((int (*)(void))nowhere)();
    else
        result = typed(seed - 4, &origin, forgetful);
    KEEP(result);
    return result;
}
