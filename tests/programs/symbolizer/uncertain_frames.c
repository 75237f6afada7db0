/* Crashes whose names or lines the compiler and the linker make uncertain. */
#include <string.h>

struct record {
    int id, value;
};

static struct record *volatile no_record;
static int *volatile no_number;
volatile int progress;

__attribute__((noinline)) int order_total(struct record *order)
{
    progress = 1;
    return order->value * 3; /* in order_total */
}

__attribute__((noinline)) int user_age(struct record *user)
{
    progress = 1;
    return user->value * 3; /* in user_age */
}

/* clang merges the two loads, and gives the result no line. */
__attribute__((noinline)) int pick(int which, const int *first, const int *second)
{
    if (which) { /* start of pick */
        progress = 1;
        return *first;
    }
    progress = 2;
    return *second; /* end of pick */
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return pick(argc - 1, no_number, no_number) + 1;
    return strcmp(argv[1], "user") == 0 ? user_age(no_record) + 1 : order_total(no_record) + 2;
}
