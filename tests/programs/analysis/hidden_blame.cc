// Bugs whose function the optimizer leaves out of the stack. Usage: hidden_blame NUMBER
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define NOINLINE __attribute__((noinline))
#define INLINE inline __attribute__((always_inline))

static volatile int sink, yes = 1;
static char *volatile nowhere;

NOINLINE void copy_last(size_t size)
{
    memcpy(nowhere, &size, size);
}

struct Task {
    virtual void run(size_t size) = 0;
};
struct Fill : Task {
    void run(size_t size) override
    {
        memset(nowhere, 1, size);
    }
};

// One call of abort serves both, and only a preserved register tells which test failed.
INLINE void check_width(long width)
{
    if (width == 7)
        abort();
}
INLINE void check_height(long height)
{
    if (height == 9)
        abort();
}
NOINLINE void resize(long width, long height)
{
    fflush(stdout);
    check_width(width);
    fflush(stderr);
    check_height(height);
    printf("%ld %ld\n", width, height);
}

struct Less {
    INLINE bool operator()(int a, int b) const
    {
        if (yes)
            abort();
        return a < b;
    }
};

NOINLINE void by_pointer()
{
    void (*volatile copy)(size_t) = copy_last;
    copy(yes);
    sink = 1;
}
NOINLINE void by_vtable()
{
    Task *volatile task = new Fill;
    task->run(yes);
    sink = 2;
}
struct Move : Task {
    void run(size_t size) override
    {
        memmove(nowhere, nowhere + 1, size);
    }
};
// The callee can write to this object, but does not change its class.
NOINLINE void by_object(Task &task)
{
    for (int i = 0; i < yes; i++)
        task.run(yes);
    sink = 3;
}
NOINLINE void by_sort()
{
    int numbers[64] = {};
    std::sort(numbers, numbers + 1 + yes, Less());
    sink = numbers[0];
}

int main(int, char **words)
{
    long number = strtol(words[1], nullptr, 10);
    Move move;
    Task *volatile task = &move;
    if (number == 0)
        by_pointer();
    else if (number == 1)
        by_vtable();
    else if (number == 2)
        by_sort();
    else if (number == 5)
        by_object(*task);
    else
        resize(number + 4, number + 5);
}
