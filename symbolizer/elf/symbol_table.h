/* The functions, or the data objects, that ELF symbol tables name. */
#ifndef FAULTLINE_SYMBOLIZER_ELF_SYMBOL_TABLE_H
#define FAULTLINE_SYMBOLIZER_ELF_SYMBOL_TABLE_H

#include "base/range.h"
#include "symbolizer/elf/elf_file.h"

struct symbol {
    struct range addresses;
    const char *name; /* may end in a version, after an '@' */
    unsigned rank;    /* among aliases, the highest is the one that people know */
    bool has_size;    /* otherwise it reaches to the next symbol */
    bool is_folded;   /* another function has the same code */
};

struct symbol_table {
    struct symbol *symbols;
    size_t count;
};

enum symbol_kind { SYMBOL_FUNCTION, SYMBOL_OBJECT, SYMBOL_KIND_COUNT };

/* Adds a file's .symtab, or else its .dynsym. `binary`, which may be NULL, supplies the function
 * descriptors of big-endian ppc64. These two fail only if memory ran out. */
bool symbol_table_add(struct symbol_table *table, enum symbol_kind kind,
                      const struct elf_file *file, const struct elf_file *binary);
/* Readies the table for symbol_table_find(). With `may_be_folded`, it sets `is_folded`. */
bool symbol_table_finish(struct symbol_table *table, bool may_be_folded);

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
void symbol_table_release(struct symbol_table *table);

#endif
