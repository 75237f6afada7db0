/* A shared library that is mapped without the loader. It brings none of its dependencies, nothing
 * else in the process can bind to it, and we choose what it calls. It gets no constructors and no
 * thread-local storage. */
#ifndef FAULTLINE_UNWINDER_LIBUNWIND_PRIVATE_COPY_H
#define FAULTLINE_UNWINDER_LIBUNWIND_PRIVATE_COPY_H

#include <link.h>
#include <stdbool.h>

struct private_copy {
    char *base;
    size_t size;
    const ElfW(Dyn) * dynamic;
};

/* Sets the address of something that the library imports, or fails if it must not go without. */
typedef bool private_copy_importer(const char *name, void **address);

/* Fails, leaving nothing mapped, unless the file is a library for this CPU with all its imports. */
bool private_copy_open(struct private_copy *copy, const char *path, private_copy_importer *import);

/* An exported symbol, or NULL. */
void *private_copy_find(const struct private_copy *copy, const char *name);

#endif
