/* Function names from a module's symbol table, for when no symbolizer can be run or can find the
 * file. Async-signal-safe, but a table in memory is read directly: call these in a guarded step. */
#ifndef FAULTLINE_HANDLER_CAPTURE_ELF_SYMBOLS_H
#define FAULTLINE_HANDLER_CAPTURE_ELF_SYMBOLS_H

#include "base/file.h"
#include "base/memory.h"
#include "report/report.h"

#include <link.h>

struct elf_symbols {
    struct file_view file; /* empty if the table is the dynamic one, in memory */
    const ElfW(Sym) * symbols;
    size_t count;
    const char *names;
    size_t names_size;
    uintptr_t bias;
};

/* A module without a table gives an empty one. */
void elf_symbols_open(struct elf_symbols *table, struct memory_probe *probe,
                      const struct report_module *module);
void elf_symbols_close(struct elf_symbols *table);

/* The range is empty if there is no such function. */
struct range elf_symbols_find(const struct elf_symbols *table, const char *name);

/* The address of a variable, or 0. */
uintptr_t elf_symbols_find_object(const struct elf_symbols *table, const char *name);

/* What to call that function through, or NULL. */
void *elf_symbols_find_pointer(const struct elf_symbols *table, const char *name);

/* Adds the names of a stack's functions to the report's code names. */
void elf_symbols_name_frames(struct report *report, struct memory_probe *probe,
                             const struct stack *stack, bool in_deleted_modules_only);

#endif
