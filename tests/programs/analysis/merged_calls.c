/* Inlined functions whose fatal calls the compiler merges. Usage: merged_calls NUMBER */
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

static volatile int sink, chosen, zero;

/* A trap leaves every register as it was, and the flags. */
INLINE void trap_low(int value)
{
    if (value == 100)
        __builtin_trap();
}
INLINE void trap_high(int value)
{
    if (value == 101)
        __builtin_trap();
}
INLINE void trap_negative(void)
{
    if (chosen < 0)
        __builtin_trap();
}
NOINLINE void by_registers(int value)
{
    trap_low(value);
    sink = 1;
    trap_high(value);
    sink = 2;
    trap_negative();
    sink = 3;
}

/* Only its dead frame shows which call came last. */
NOINLINE int is_broken(long part)
{
    volatile long copy = part;
    return copy == chosen;
}
INLINE void use_disk(void)
{
    if (is_broken(103))
        __builtin_trap();
}
INLINE void use_network(void)
{
    if (is_broken(104))
        __builtin_trap();
}
NOINLINE void by_dead_frame(void)
{
    use_disk();
    sink = 4;
    use_network();
    sink = 5;
}

/* Several joins before each test, a preserved register gets a value that the other cannot have. */
INLINE void wander(void)
{
    if (zero)
        puts("one");
    if (zero)
        puts("two");
}
INLINE void read_header(void)
{
    long stage = 11;
    __asm__ volatile("" : "+b"(stage));
    wander();
    if (chosen == 105)
        abort();
    __asm__ volatile("" : : "b"(stage));
}
INLINE void read_body(void)
{
    long stage = 12;
    __asm__ volatile("" : "+b"(stage));
    wander();
    if (chosen == 106)
        abort();
    __asm__ volatile("" : : "b"(stage));
}
NOINLINE void by_history(void)
{
    read_header();
    read_body();
}

/* Both ways store the same, so the helper's store moves up before the test. */
NOINLINE __attribute__((noreturn)) void leave(void)
{
    fflush(stdout);
    abort();
}
INLINE void stop(int code)
{
    sink = code;
    leave();
}
NOINLINE void by_hoisted_store(void)
{
    fflush(stdout);
    if (chosen)
        stop(7);
    sink = 7;
    fflush(stdout);
}

/* GCC merges these calls, and then copies the result, with the place of the first. */
static volatile int tries;
INLINE int is_due(int number)
{
    if (!chosen)
        printf("%d\n", number);
    return number == chosen && tries++ == 1;
}
INLINE void match(void)
{
    if (is_due(108))
        leave();
}
NOINLINE void by_copied_call(int rounds)
{
    if (is_due(109))
        leave();
    for (int i = 0; i < rounds; i++) {
        match();
        sink = i;
    }
}

/* Each loads a preserved register from the stack, and only one of the two values is still there. */
INLINE void first_byte(volatile unsigned char *bytes)
{
    long byte = bytes[0];
    __asm__ volatile("" : "+b"(byte));
    if (chosen == 110)
        abort();
}
INLINE void last_byte(volatile unsigned char *bytes)
{
    long byte = bytes[1];
    __asm__ volatile("" : "+b"(byte));
    if (chosen == 111)
        abort();
}
NOINLINE void by_loaded_register(void)
{
    volatile unsigned char bytes[] = {21, 22};
    fflush(stdout);
    first_byte(bytes);
    fflush(stdout);
    last_byte(bytes);
}

/* Clang puts this message's code right after the other calls' abort(), which does not run into it.
 */
INLINE void complain(void)
{
    if (chosen == 112) {
        puts("bad");
        abort();
    }
}
NOINLINE void by_neighbour(long size)
{
    fflush(stdout);
    if (chosen == 1)
        abort();
    if (size == 99)
        abort();
    sink = 1;
    complain();
    sink = (int)size;
}

/* The loop never returns, but the function that is inlined into it does. */
INLINE void handle_request(void)
{
    if (chosen == 113)
        stop(1);
    puts("handled");
}
NOINLINE void serve(void)
{
    for (;;) {
        fflush(stdout);
        handle_request();
    }
}

int main(int count, char **words)
{
    int number = chosen = (int)strtol(words[count - 1], NULL, 10) + 100;
    if (number == 102)
        chosen = -1;
    if (number <= 102)
        by_registers(number);
    else if (number <= 104)
        by_dead_frame();
    else if (number <= 106)
        by_history();
    else if (number == 107)
        by_hoisted_store();
    else if (number == 113)
        serve();
    else if (number == 112)
        by_neighbour(count);
    else if (number >= 110)
        by_loaded_register();
    for (int i = 0; i < 2; i++)
        by_copied_call(zero + 3);
    return 0;
}
