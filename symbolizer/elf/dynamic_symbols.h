/* The exported symbols of a file without section headers, found through its dynamic segment. */
#ifndef FAULTLINE_SYMBOLIZER_ELF_DYNAMIC_SYMBOLS_H
#define FAULTLINE_SYMBOLIZER_ELF_DYNAMIC_SYMBOLS_H

#include "symbolizer/elf/elf_file.h"

/* Returns the table for gelf_getsym(), and its strings in *names; NULL if there is none. */
Elf_Data *dynamic_symbols_find(const struct elf_file *file, struct file_view *names);

#endif
