#include "unwinder/libunwind/library.h"

#include "base/arena.h"
#include "base/macros.h"
#include "base/text.h"
#include "unwinder/libunwind/private_copy.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define QUOTE(name) #name
#define NAME_OF(macro) QUOTE(macro)
#define FIND(copy, macro)                                                                          \
    (__extension__(__typeof__(macro) *) private_copy_find(copy, NAME_OF(macro)))

struct libunwind libunwind;

/* Its one allocation is the address space, which must outlast damage to the heap. */
static void *allocate(size_t size)
{
    return arena_pages.acquire(size);
}

static void *allocate_array(size_t count, size_t size)
{
    return allocate(count * size);
}

/* While it sets itself up, libunwind clears its address spaces: large, fresh, and hardly used. */
static void *fill(void *bytes, int value, size_t size)
{
    bool is_needless = !libunwind.space && value == 0 && size > 16 * KIB;
    return is_needless ? bytes : memset(bytes, value, size);
}

/* Only the local interface uses the pipe, which would stay open for good. */
static int refuse_pipe(void)
{
    errno = EMFILE;
    return -1;
}

/* libunwind blocks signals around its locks, so that no handler can enter it meanwhile. */
static int mask_signals(int how, const sigset_t *set, sigset_t *before)
{
    return libunwind.are_signals_blocked ? 0 : sigprocmask(how, set, before);
}

/* Libraries other than libc serve only for naming functions and resuming threads. */
static bool is_never_called(const char *name)
{
    static const char prefixes[][12] = {"lzma_", "uncompress", "_U", "_ITM_", "__gmon_"};
    for (size_t i = 0; i < COUNT(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static bool import(const char *name, void **address)
{
    static const struct {
        char name[16];
        void *address;
    } stand_ins[] = {{"malloc", allocate},   {"calloc", allocate_array},
                     {"memset", fill},       {"pipe", refuse_pipe},
                     {"pipe2", refuse_pipe}, {"sigprocmask", mask_signals}};
    *address = NULL;
    if (is_never_called(name))
        return true;
    for (size_t i = 0; i < COUNT(stand_ins) && !*address; i++)
        if (strcmp(name, stand_ins[i].name) == 0)
            *address = stand_ins[i].address;
    /* The program's own entry may be a stub that would run the loader during the crash. */
    if (!*address)
        *address = dlsym(RTLD_NEXT, name);
    if (!*address)
        *address = dlsym(RTLD_DEFAULT, name);
    return *address != NULL;
}

static bool open_in_one_of(struct private_copy *copy, const char *folders)
{
    for (size_t length; folders && *folders; folders += length + (folders[length] == ':')) {
        char path[PATH_MAX];
        length = strcspn(folders, ":");
        if (length > 0 &&
            text_print(path, sizeof path, "%.*s/" LIBUNWIND_SONAME, (int)length, folders) &&
            private_copy_open(copy, path, import))
            return true;
    }
    return false;
}

void libunwind_load(unw_accessors_t *accessors)
{
    struct private_copy copy;
    if (libunwind.space || (!open_in_one_of(&copy, secure_getenv("LD_LIBRARY_PATH")) &&
                            !open_in_one_of(&copy, LIBUNWIND_FOLDERS)))
        return;
    __typeof__(unw_create_addr_space) *create_space = FIND(&copy, unw_create_addr_space);
    __typeof__(unw_get_accessors) *get_accessors = FIND(&copy, unw_get_accessors);
    libunwind.init_remote = FIND(&copy, unw_init_remote);
    libunwind.step = FIND(&copy, unw_step);
    libunwind.get_reg = FIND(&copy, unw_get_reg);
    libunwind.search_table = private_copy_find(&copy, NAME_OF(UNW_OBJ(dwarf_search_unwind_table)));
    if (!create_space || !get_accessors || !libunwind.init_remote || !libunwind.step ||
        !libunwind.get_reg || !libunwind.search_table)
        return;
    unw_addr_space_t space = create_space(accessors, 0);
    if (space)
        get_accessors(space); /* has it set itself up now, and not during a crash */
    libunwind.space = space;
}
