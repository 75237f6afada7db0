/* A module's symbol tables, each read at first use. Threads may share them. */
#ifndef FAULTLINE_SYMBOLIZER_ELF_MODULE_SYMBOLS_H
#define FAULTLINE_SYMBOLIZER_ELF_MODULE_SYMBOLS_H

#include "symbolizer/elf/symbol_table.h"

#include <pthread.h>
#include <stdatomic.h>

/* Start one as {full, binary, PTHREAD_MUTEX_INITIALIZER, may_be_folded}. Either file may be NULL.
 */
struct module_symbols {
    const struct elf_file *full; /* has a .symtab */
    const struct elf_file *binary;
    pthread_mutex_t lock;
    bool may_be_folded; /* its linker can merge identical functions */
    struct symbol_table tables[SYMBOL_KIND_COUNT];
    atomic_bool has_table[SYMBOL_KIND_COUNT];
    struct file_view mini_bytes; /* MiniDebugInfo */
    struct elf_file *mini_file;
    bool out_of_memory;
};

const struct symbol_table *module_symbols_table(struct module_symbols *symbols,
                                                enum symbol_kind kind);

/* The function at an address, or NULL. Lowers *end, if given, to where the answer changes. */
const struct symbol *module_symbols_find_function(struct module_symbols *symbols, uint64_t address,
                                                  uint64_t *end);
void module_symbols_release(struct module_symbols *symbols);

#endif
