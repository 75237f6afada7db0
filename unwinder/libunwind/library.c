#include "unwinder/libunwind/library.h"

#include "base/macros.h"
#include "base/text.h"
#include "unwinder/libunwind/imports.h"
#include "unwinder/libunwind/private_copy.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define QUOTE(name) #name
#define NAME_OF(macro) QUOTE(macro)
#define FIND(library, macro) dynamic_section_find(library, NAME_OF(macro))
#define PROGRAM "/proc/self/exe"

struct libunwind libunwind = {.problem = "was not found"};

/* Closes the descriptor, which may be -1. */
static bool map_file(struct dynamic_section *library, int fd)
{
    if (fd < 0)
        return false;
    libunwind.problem = private_copy_open(library, fd, imports_resolve);
    close(fd);
    return !libunwind.problem;
}

static int open_in(const char *folder, size_t length, const char *subfolder)
{
    char path[PATH_MAX];
    return text_print(path, sizeof path, "%.*s%s/" LIBUNWIND_SONAME, (int)length, folder, subfolder)
               ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
               : -1;
}

static bool map_from_folders(struct dynamic_section *library, const char *folders)
{
    for (size_t length; folders && *folders; folders += length + (folders[length] == ':')) {
        length = strcspn(folders, ":");
        if (length > 0 && map_file(library, open_in(folders, length, "")))
            return true;
    }
    return false;
}

static int open_beside(const char *file, const char *subfolder)
{
    const char *slash = strrchr(file, '/');
    return slash ? open_in(file, (size_t)(slash - file), subfolder) : -1;
}

/* Anyone may be able to create such a file, as for a program in /tmp/app. */
static bool has_trusted_owner(int fd)
{
    struct stat library, program;
    return fstat(fd, &library) == 0 && !(library.st_mode & S_IWOTH) &&
           (library.st_uid == 0 || library.st_uid == geteuid() ||
            (stat(PROGRAM, &program) == 0 && library.st_uid == program.st_uid));
}

/* An application that ships Faultline has its libunwind in LIBDIR/faultline. */
static int open_bundled(void)
{
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    bool is_in_program = getauxval(AT_PHDR) - (uintptr_t)__ehdr_start < 4 * KIB;
    char program[PATH_MAX] = "";
    Dl_info handler;
    int fd = -1;
    if (!is_in_program && dladdr(__ehdr_start, &handler))
        fd = open_beside(handler.dli_fname, "/faultline");
    if (is_in_program && !getauxval(AT_SECURE) && readlink(PROGRAM, program, PATH_MAX - 1) > 0)
        fd = open_beside(program, "/../" FAULTLINE_LIBDIR "/faultline");
    if (fd < 0 || has_trusted_owner(fd))
        return fd;
    close(fd);
    return -1;
}

struct start_up {
    struct dynamic_section library;
    __typeof__(unw_create_addr_space) *create_space;
    __typeof__(unw_get_accessors) *get_accessors;
    /* Later versions have more accessors, all optional, and copy as many as they have. */
    union {
        void *padding[32];
        unw_accessors_t accessors;
    };
};

static bool find_functions(struct start_up *start)
{
    const struct dynamic_section *library = &start->library;
    return (start->create_space = FIND(library, unw_create_addr_space)) &&
           (start->get_accessors = FIND(library, unw_get_accessors)) &&
           (libunwind.init_remote = FIND(library, unw_init_remote)) &&
           (libunwind.iterate_rows = FIND(library, unw_reg_states_iterate)) &&
           (libunwind.apply_row = FIND(library, unw_apply_reg_state)) &&
           (libunwind.get_reg = FIND(library, unw_get_reg)) &&
           (libunwind.search_table = FIND(library, UNW_OBJ(dwarf_search_unwind_table)));
}

static void start_library(void *argument)
{
    struct start_up *start = argument;
    dynamic_section_run_constructors(&start->library);
    unw_addr_space_t space = start->create_space(&start->accessors, 0);
    if (space)
        start->get_accessors(space); /* makes it initialize itself now, and not during a crash */
    libunwind.space = space;
}

void libunwind_load(const unw_accessors_t *accessors)
{
    struct start_up start = {.padding = {0}};
    if (libunwind.space || (!map_from_folders(&start.library, secure_getenv("LD_LIBRARY_PATH")) &&
                            !map_file(&start.library, open_bundled()) &&
                            !map_from_folders(&start.library, LIBUNWIND_FOLDERS)))
        return;
    if (!find_functions(&start)) {
        libunwind.problem = "lacks a function that the handler needs";
        return;
    }
    memcpy(start.padding, accessors, sizeof *accessors);
    imports_memory_is_fresh = true;
    imports_call(start_library, &start);
    imports_memory_is_fresh = false;
    if (!libunwind.space)
        libunwind.problem = "failed to start";
}
