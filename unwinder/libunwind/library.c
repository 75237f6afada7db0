#include "unwinder/libunwind/library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define QUOTE(name) #name
#define NAME_OF(macro) QUOTE(macro)
#define FIND(library, macro) (__extension__(__typeof__(macro) *) dlsym(library, NAME_OF(macro)))

struct libunwind libunwind;
static unw_accessors_t given_accessors;

/* Set if the application links the library too. */
extern __typeof__(unw_local_addr_space) unw_local_addr_space
    __attribute__((weak, visibility("default")));

/* A static program finds no dlopen() this way, and is spared the linker's warning about it. Binding
 * lazily would run the loader at the crash, on records in a heap that may be overwritten. */
static void *open_library(void)
{
    __typeof__(dlopen) *load = FIND(RTLD_DEFAULT, dlopen);
    void *library = load ? load(LIBUNWIND_SONAME, RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!library)
        dlerror(); /* the application must not find our error there */
    return library;
}

void libunwind_load(unw_accessors_t *accessors)
{
    void *library = libunwind.space ? NULL : open_library();
    if (!library)
        return;
    given_accessors = *accessors;
    __typeof__(unw_create_addr_space) *create_space = FIND(library, unw_create_addr_space);
    libunwind.init_remote = FIND(library, unw_init_remote);
    libunwind.step = FIND(library, unw_step);
    libunwind.get_reg = FIND(library, unw_get_reg);
    *(void **)&libunwind.search_table = dlsym(library, NAME_OF(UNW_OBJ(dwarf_search_unwind_table)));
    if (create_space && libunwind.init_remote && libunwind.step && libunwind.get_reg &&
        libunwind.search_table)
        libunwind.space = create_space(accessors, 0);
}

/* The descriptors that the next two pipes would get. */
static bool find_free_descriptors(int fds[4])
{
    if (pipe2(fds, O_CLOEXEC) != 0)
        return false;
    bool found = pipe2(fds + 2, O_CLOEXEC) == 0;
    for (int i = 0; i < (found ? 4 : 2); i++)
        close(fds[i]);
    return found;
}

/* Whether exactly one pipe has been made since, of libunwind's kind. */
static bool has_one_new_pipe(const int fds[4])
{
    struct stat first, second;
    return fstat(fds[0], &first) == 0 && fstat(fds[1], &second) == 0 && S_ISFIFO(first.st_mode) &&
           first.st_ino == second.st_ino && (fcntl(fds[0], F_GETFL) & O_NONBLOCK) &&
           fcntl(fds[2], F_GETFD) < 0 && fcntl(fds[3], F_GETFD) < 0;
}

/* libunwind keeps the address space on the heap, starting with the accessors that it will call. */
static bool is_space_intact(void)
{
    return memcmp(libunwind.space, &given_accessors, offsetof(unw_accessors_t, resume)) == 0;
}

/* At its first use libunwind opens a pipe, which only its local interface needs. */
bool libunwind_begin(unw_cursor_t *cursor, void *argument, bool is_dying)
{
    static atomic_int was_used;
    if (!is_space_intact())
        return false;
    int fds[4];
    bool is_ours = !atomic_exchange(&was_used, true) && !&unw_local_addr_space;
    bool may_close = is_ours && !is_dying && find_free_descriptors(fds);
    bool begun = libunwind.init_remote(cursor, libunwind.space, argument) == 0;
    if (may_close && has_one_new_pipe(fds)) {
        close(fds[0]);
        close(fds[1]);
    }
    return begun;
}
