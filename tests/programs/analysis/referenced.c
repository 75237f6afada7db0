/* Crashes with pointers to the heap, and to memory that must stay out of reports. Its texts are
 * made at run time, so that they can be found nowhere else. */
#include <faultline/faultline.h>

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, CROWD = 4000 };

struct request {
    int id;
    char *path;
    char *key, *shared, *variable, *unreadable;
};

static char *upper_case(char *to, const char *from)
{
    for (volatile char *at = to; *from; from++)
        *at++ = (char)(*from - 'a' + 'A');
    return to;
}

static void *map(int flags)
{
    char *pages = mmap(NULL, 3 * (size_t)PAGE, PROT_NONE, MAP_ANONYMOUS | flags, -1, 0);
    mprotect(pages + PAGE, PAGE, PROT_READ | PROT_WRITE);
    return pages + PAGE;
}

static struct request *make_request(const char *path)
{
    struct request *request = map(MAP_PRIVATE);
    *request = (struct request){7,
                                upper_case(map(MAP_PRIVATE), path),
                                upper_case(map(MAP_PRIVATE), "secretkey"),
                                upper_case(map(MAP_SHARED), "secretshared"),
                                getenv("PASSWORD"),
                                (char *)request - PAGE};
    madvise(request->key, PAGE, MADV_DONTDUMP);
    return request;
}

static void respond(struct request *request, const char *how)
{
    if (strcmp(how, "request") == 0)
        faultline_capture_report("asked", FAULTLINE_CAPTURE_PARKED, NULL, NULL);
    else
        *(volatile char *)request->unreadable = 1;
}

int main(int count, char **arguments)
{
    struct faultline_options options = faultline_default_options();
    options.flags = strcmp(arguments[1], "flag") == 0 ? FAULTLINE_REFERENCED_MEMORY : 0;
    if (count != 2 ||
        (strcmp(arguments[1], "alone") != 0 && faultline_init(&options) != FAULTLINE_OK))
        return 1;
    char *volatile crowd[CROWD] = {0};
    for (int i = 0; strcmp(arguments[1], "crowd") == 0 && i < CROWD; i++)
        crowd[i] = memset(malloc(PAGE), 1, PAGE);
    respond(make_request("checkout"), arguments[1]);
    return crowd[0] != NULL;
}
