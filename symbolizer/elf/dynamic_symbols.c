#include "symbolizer/elf/dynamic_symbols.h"

#include "base/bytes.h"

/* libelf converts the items to this machine's byte order. Items past the bytes' end are cut off. */
static Elf_Data *read_items(const struct elf_file *file, struct file_view bytes, Elf_Type type,
                            size_t count)
{
    size_t size = gelf_fsize(file->elf, type, 1, EV_CURRENT);
    return size == 0 || bytes.size < size
               ? NULL
               : elf_getdata_rawchunk(file->elf, bytes.bytes - file->view.bytes,
                                      MIN(count, bytes.size / size) * size, type);
}

static Elf_Data *read_dynamic_segment(const struct elf_file *file)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_DYNAMIC)
            return read_items(file, elf_file_bytes_at(file, segment.p_vaddr, NULL), ELF_T_DYN,
                              (size_t)segment.p_filesz /
                                  gelf_fsize(file->elf, ELF_T_DYN, 1, EV_CURRENT));
    return NULL;
}

static bool find_tag(Elf_Data *dynamic, GElf_Sxword tag, uint64_t *value)
{
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++) {
        *value = entry.d_un.d_val;
        if (entry.d_tag == tag)
            return true;
    }
    return false;
}

static struct file_view find_table(const struct elf_file *file, Elf_Data *dynamic, GElf_Sxword tag)
{
    uint64_t address;
    return find_tag(dynamic, tag, &address) ? elf_file_bytes_at(file, address, NULL)
                                            : (struct file_view){0};
}

/* What lies past the table's end reads as 0. */
static uint64_t word_at(const struct elf_file *file, struct file_view table, uint64_t index)
{
    return index < table.size / 4
               ? bytes_load(table.bytes + 4 * index, 4, elf_file_is_big_endian(file))
               : 0;
}

/* The table does not state the count. The last symbol ends the chain of the highest bucket. */
static uint64_t count_by_gnu_hash(const struct elf_file *file, struct file_view table)
{
    uint64_t bucket_count = MIN(word_at(file, table, 0), table.size / 4);
    uint64_t first_hashed = word_at(file, table, 1), last = 0;
    uint64_t buckets =
        4 + word_at(file, table, 2) * (file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 2 : 1);
    for (uint64_t i = 0; i < bucket_count; i++)
        last = MAX(last, word_at(file, table, buckets + i));
    if (last < first_hashed)
        return first_hashed;
    for (uint64_t at = buckets + bucket_count + last - first_hashed;
         at < table.size / 4 && !(word_at(file, table, at) & 1); at++)
        last++;
    return last + 1;
}

Elf_Data *dynamic_symbols_find(const struct elf_file *file, struct file_view *names)
{
    Elf_Data *dynamic = read_dynamic_segment(file);
    uint64_t names_size;
    if (!find_tag(dynamic, DT_STRSZ, &names_size))
        return NULL;
    *names = find_table(file, dynamic, DT_STRTAB);
    names->size = (size_t)MIN(names->size, names_size);
    struct file_view gnu_hash = find_table(file, dynamic, DT_GNU_HASH);
    uint64_t count = gnu_hash.size > 0 ? count_by_gnu_hash(file, gnu_hash)
                                       : word_at(file, find_table(file, dynamic, DT_HASH), 1);
    return read_items(file, find_table(file, dynamic, DT_SYMTAB), ELF_T_SYM, (size_t)count);
}
