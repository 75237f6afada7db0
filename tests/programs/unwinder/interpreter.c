/* Crashes in a loop of computed gotos, with a stale link register from an indirect call. Its `main`
 * never returns, and has a large frame that earlier calls have left return addresses in. */
#include <stdlib.h>

#define FRAME __attribute__((noipa))

static int *volatile null_pointer;
static volatile unsigned char program[] = {0, 1, 2};

FRAME void nothing(void) {}
static void (*volatile callback)(void) = nothing;

FRAME void call_back(void)
{
    callback();
    __asm__ volatile("");
}

FRAME int interpret(void)
{
    static void *const operations[] = {&&call, &&store, &&leave};
    size_t at = 0;
    goto *operations[program[at++]];
call:
    call_back();
    callback();
    goto *operations[program[at++]];
store:
    *null_pointer = 1;
    goto *operations[program[at++]];
leave:
    return (int)at;
}

int main(void)
{
    char unused[30000];
    __asm__ volatile("" : : "r"(unused) : "memory");
    for (;;)
        interpret();
}
