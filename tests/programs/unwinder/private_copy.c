/* Built as a library, this has each kind of relocation. As a program, it maps that library. */
#include "unwinder/libunwind/private_copy.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef LIBRARY

extern int imported(void), absent(void) __attribute__((weak));
int sum(void);

static int numbers[200], zeroed[5000];
int exported[] = {1, 2, 3};
int *volatile into_exported = &exported[2];
static int *volatile pointers[200] = {
    [0] = &numbers[1], [1] = &numbers[2], [63] = &numbers[3], [64] = &numbers[4], [199] = zeroed};

static int constructed;
static _Thread_local int per_thread;
static int *const read_only = &numbers[0];

__attribute__((constructor)) static void construct(void)
{
    constructed = 7000;
}

int use_tls(void)
{
    return per_thread++;
}

int write_relro(void)
{
    int **volatile place = (int **)&read_only;
    *place = NULL;
    return 0;
}

#ifdef IFUNC
static void *choose(void)
{
    return use_tls;
}
IFUNC int chosen(void) __attribute__((ifunc("choose")));
int (*volatile pointer_to_chosen)(void) = chosen;
#endif

#ifdef TEXT_RELOCATION
__asm__(".text; .quad exported");
#endif

int sum(void)
{
    int total = constructed + imported() + (absent ? 1000 : 0) + *into_exported;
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

static void use_of_tls(void)
{
    puts("thread-local storage");
    exit(0);
}

static void *import(const char *name, const ElfW(Sym) * symbol)
{
    (void)symbol;
    if (strcmp(name, "__tls_get_addr") == 0)
        return use_of_tls;
    return strcmp(name, "imported") == 0 ? four_hundred : NULL;
}

/* Prints what the function that the second argument names returns, or why the file is refused. */
int main(int argc, char **argv)
{
    struct dynamic_section library;
    const char *problem =
        argc == 3 ? private_copy_open(&library, open(argv[1], O_RDONLY), import) : "";
    if (problem)
        return puts(problem), 1;
    dynamic_section_run_constructors(&library);
    int (*function)(void) = dynamic_section_find(&library, argv[2]);
    printf("%d\n", function());
    return dynamic_section_find(&library, "imported") || dynamic_section_find(&library, "other")
               ? 2
               : 0;
}

#endif
