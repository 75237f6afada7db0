/* Built as a library, this has each kind of relocation. As a program, it maps that library. */
#include "unwinder/libunwind/private_copy.h"

#include <stdio.h>
#include <string.h>

#ifdef LIBRARY

extern int imported(void), absent(void) __attribute__((weak));
int sum(void);

static int numbers[200], zeroed[5000];
int exported[] = {1, 2, 3};
int *volatile into_exported = &exported[2];
static int *volatile pointers[200] = {
    [0] = &numbers[1], [1] = &numbers[2], [63] = &numbers[3], [64] = &numbers[4], [199] = zeroed};

int sum(void)
{
    int total = imported() + (absent ? 1000 : 0) + *into_exported;
    for (int i = 0; i < 200; i++)
        numbers[i] = 10 * i;
    for (int i = 0; i < 200; i++)
        total += pointers[i] ? *pointers[i] : 0;
    return total;
}

#else

static int four_hundred(void)
{
    return 400;
}

static bool import(const char *name, void **address)
{
    *address = strcmp(name, "imported") == 0 ? four_hundred : NULL;
    return *address != NULL;
}

int main(int argc, char **argv)
{
    struct private_copy copy;
    if (argc != 2 || !private_copy_open(&copy, argv[1], import))
        return 1;
    int (*sum)(void) = private_copy_find(&copy, "sum");
    printf("%d\n", sum());
    return private_copy_find(&copy, "imported") || private_copy_find(&copy, "other") ? 2 : 0;
}

#endif
