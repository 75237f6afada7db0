/* Loads two libraries from memory files of one name, and calls main() in the second. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

static void *load(const char *path)
{
    char link[32];
    int memory = memfd_create("plugin", MFD_CLOEXEC);
    if (sendfile(memory, open(path, O_RDONLY), NULL, 1 << 24) < 0)
        return NULL;
    snprintf(link, sizeof link, "/proc/self/fd/%d", memory);
    return dlopen(link, RTLD_NOW);
}

int main(int argc, char **argv)
{
    void *library = argc == 3 && load(argv[1]) ? load(argv[2]) : NULL;
    int (*start)(int, char **) = library ? (int (*)(int, char **))dlsym(library, "main") : NULL;
    return start ? start(2, argv) : 2;
}
