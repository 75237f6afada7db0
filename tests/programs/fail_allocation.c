/* A preloaded library that fails allocation number $FAIL_ALLOCATION, and then creates the file
 * "failed". It counts only calls from the program, and from libraries named in $FAIL_CALLERS. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);

static long countdown;
static const char *callers;

__attribute__((constructor)) static void start_counting(void)
{
    callers = getenv("FAIL_CALLERS");
    countdown = atol(getenv("FAIL_ALLOCATION"));
}

static bool fails(void *caller)
{
    struct dl_find_object found;
    if (countdown <= 0 || _dl_find_object(caller, &found) != 0)
        return false;
    const char *path = found.dlfo_link_map->l_name; /* "" for the program itself */
    if ((*path && !strstr(callers, basename(path))) || --countdown > 0)
        return false;
    close(creat("failed", 0600));
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : __libc_realloc(ptr, size);
}
