/* Crashes whose evidence seems to point at a function that never ran, or past the one that did.
 * Usage: uncertain_blame NAME */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

static volatile int sink, zero;
static void *volatile kept;

struct machine {
    void (*state)(struct machine *);
    void *block;
};
NOINLINE void second_state(struct machine *machine)
{
    sink = 1;
    free(machine->block);
}
NOINLINE void first_state(struct machine *machine)
{
    machine->state = second_state;
    free(machine->block);
}
NOINLINE void step(struct machine *machine)
{
    machine->state(machine);
}
NOINLINE void run_steps(struct machine *machine)
{
    for (int i = 0; i < 3 + zero; i++)
        machine->state(machine);
    sink = 2;
}
NOINLINE void run_local(void *block)
{
    struct machine machine = {zero ? second_state : first_state, block};
    __asm__ volatile("" : : "r"(&machine) : "memory");
    machine.state(&machine);
    sink = 3;
}

/* abort() overwrites the registers that these conditions read. */
INLINE void set_width(int width)
{
    if (width == 1)
        abort();
    sink += width;
}
INLINE void set_height(int height)
{
    if (height > 100)
        abort();
    sink ^= height;
}
NOINLINE void resize(int width, int height)
{
    set_width(width);
    set_height(height);
}

INLINE void require(bool condition)
{
    if (!condition)
        abort();
}
INLINE void set_left(int left)
{
    require(left != 1);
    sink += left;
}
INLINE void set_top(int top)
{
    require(top <= 100);
    sink ^= top;
}
NOINLINE void move(int left, int top)
{
    set_left(left);
    set_top(top);
}

/* Several branches, but only one function that aborts. */
INLINE bool is_reserved(int port)
{
    if (port == 7)
        return true;
    sink = port;
    return zero == 9;
}
INLINE void set_port(int port)
{
    if (is_reserved(port) || sink > 100)
        abort();
}
NOINLINE void configure(int port)
{
    set_port(port);
    sink = 4;
}

NOINLINE void *xmalloc(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}
NOINLINE void *xmalloc_array(size_t count, size_t size)
{
    return xmalloc(count * size);
}
NOINLINE void *must_alloc(size_t size)
{
    void *block = malloc(size + 1);
    if (!block)
        abort();
    return block;
}
NOINLINE void *new_table(size_t count)
{
    return xmalloc(count * 8);
}
NOINLINE void *new_index(size_t count)
{
    return xmalloc_array(count, 4 + zero);
}
NOINLINE void *new_queue(size_t count)
{
    return must_alloc(count * 2);
}

int main(int count, char **words)
{
    const char *name = words[count - 1];
    struct machine machine = {zero ? second_state : first_state, (void *)0x1000010};
    size_t huge = (size_t)-1 / 9 + zero;
    if (strcmp(name, "step") == 0)
        step(&machine);
    else if (strcmp(name, "run_steps") == 0)
        run_steps(&machine);
    else if (strcmp(name, "run_local") == 0)
        run_local(machine.block);
    else if (strcmp(name, "resize") == 0)
        resize(zero, zero + 101);
    else if (strcmp(name, "move") == 0)
        move(zero, zero + 101);
    else if (strcmp(name, "set_port") == 0)
        configure(zero + 101);
    else if (strcmp(name, "new_table") == 0)
        kept = new_table(huge);
    else if (strcmp(name, "new_index") == 0)
        kept = new_index(huge);
    else
        kept = new_queue(huge * 4);
    return sink;
}
