/* An ELF file in memory, and what it is good for. It holds no descriptor. */
#ifndef FAULTLINE_SYMBOLIZER_ELF_ELF_FILE_H
#define FAULTLINE_SYMBOLIZER_ELF_ELF_FILE_H

#include "base/file.h"
#include "symbolizer/elf/build_id.h"

#include <gelf.h>

struct elf_file {
    char *path;
    struct file_view view;
    bool is_mapped; /* otherwise the bytes are the caller's */
    Elf *elf;
    GElf_Ehdr header;
    struct build_id build_id;
    uint64_t stamp; /* changes whenever the file does */
    bool has_code, has_dwarf, has_symtab;
};

struct elf_file *elf_file_open(const char *path, struct faultline_error *error);
/* The descriptor stays the caller's. */
struct elf_file *elf_file_open_descriptor(int fd, struct faultline_error *error);
/* The bytes must outlast the file. */
struct elf_file *elf_file_open_memory(struct file_view bytes, const char *name);
void elf_file_close(struct elf_file *file); /* accepts NULL */

struct elf_section {
    Elf_Scn *handle;
    GElf_Shdr header;
    const char *name;
    struct file_view bytes; /* as stored; empty unless the file holds them all */
};

/* Moves to the next section; start with a zeroed one. */
bool elf_file_next_section(const struct elf_file *file, struct elf_section *section);
/* Fails unless the file holds the section's bytes. */
bool elf_file_find_section(const struct elf_file *file, const char *name,
                           struct elf_section *section);

/* Reads the link to a dwz file, in GNU's form or DWARF 5's. */
bool elf_file_shared_link(const struct elf_file *file, const char **name, struct build_id *id);

bool elf_file_is_cut_short(const struct elf_file *file);

/* For files without build ids: whether the sections that are loaded lie at the same addresses, and
 * are equal where both files hold them. */
bool elf_file_is_same_build(const struct elf_file *a, const struct elf_file *b);

/* The address that the file gives to its ELF header. */
uint64_t elf_file_link_base(const struct elf_file *file);

/* The bytes from an address to the end of its segment; empty if the file lacks them. */
struct file_view elf_file_bytes_at(const struct elf_file *file, uint64_t address, bool *executable);

/* A program or a shared library, or the debug file of one. */
static inline bool elf_file_is_module(const struct elf_file *file)
{
    return file->header.e_type == ET_EXEC || file->header.e_type == ET_DYN;
}

static inline bool elf_file_is_big_endian(const struct elf_file *file)
{
    return file->header.e_ident[EI_DATA] == ELFDATA2MSB;
}

#endif
