#include "unwinder/libunwind/dynamic_section.h"

#include "base/macros.h"
#include "unwinder/libunwind/gnu_hash.h"

/* DT_RELRSZ, DT_RELR and DT_RELRENT, which older <elf.h> lack. */
enum { TAG_RELR_SIZE = 35, TAG_RELR = 36, TAG_RELR_ENTRY = 37 };

/* clang-format off */
#if defined __x86_64__
enum { RELATIVE = R_X86_64_RELATIVE, ABSOLUTE = R_X86_64_64, GOT_ENTRY = R_X86_64_GLOB_DAT,
       PLT_ENTRY = R_X86_64_JUMP_SLOT, TLS_MODULE = R_X86_64_DTPMOD64,
       TLS_OFFSET = R_X86_64_DTPOFF64, TLS_DESCRIPTOR = R_X86_64_TLSDESC };
#define CPU_TAGS 0x70000000, 0x70000001, 0x70000003 /* DT_X86_64_PLT, _PLTSZ and _PLTENT */
#elif defined __aarch64__
enum { RELATIVE = R_AARCH64_RELATIVE, ABSOLUTE = R_AARCH64_ABS64, GOT_ENTRY = R_AARCH64_GLOB_DAT,
       PLT_ENTRY = R_AARCH64_JUMP_SLOT, TLS_MODULE = R_AARCH64_TLS_DTPMOD,
       TLS_OFFSET = R_AARCH64_TLS_DTPREL, TLS_DESCRIPTOR = R_AARCH64_TLSDESC };
#define CPU_TAGS 0x70000001, 0x70000003 /* DT_AARCH64_BTI_PLT, and _PAC_PLT as glibc ignores it */
#elif defined __powerpc64__
enum { RELATIVE = R_PPC64_RELATIVE, ABSOLUTE = R_PPC64_ADDR64, GOT_ENTRY = R_PPC64_GLOB_DAT,
       PLT_ENTRY = R_PPC64_JMP_SLOT, TLS_MODULE = R_PPC64_DTPMOD64, TLS_OFFSET = R_PPC64_DTPREL64,
       TLS_DESCRIPTOR = INT32_MAX };
#define CPU_TAGS DT_PPC64_GLINK, DT_PPC64_OPT
#endif

/* Those that are implemented, and those that do not matter to a library that is bound at once, gets
 * no dependencies and is never unloaded. */
static const int32_t supported_tags[] = {
    DT_STRTAB, DT_STRSZ, DT_SYMTAB, DT_SYMENT, DT_GNU_HASH, DT_HASH,
    DT_RELA, DT_RELASZ, DT_RELAENT, DT_RELACOUNT, DT_JMPREL, DT_PLTRELSZ, DT_PLTREL, DT_PLTGOT,
    TAG_RELR, TAG_RELR_SIZE, TAG_RELR_ENTRY, DT_TLSDESC_PLT, DT_TLSDESC_GOT,
    DT_INIT, DT_INIT_ARRAY, DT_INIT_ARRAYSZ, DT_FINI, DT_FINI_ARRAY, DT_FINI_ARRAYSZ,
    DT_NEEDED, DT_SONAME, DT_RPATH, DT_RUNPATH, DT_VERNEED, DT_VERNEEDNUM, DT_VERSYM,
    DT_VERDEF, DT_VERDEFNUM, DT_FLAGS, DT_FLAGS_1, DT_BIND_NOW, DT_SYMBOLIC, CPU_TAGS};
/* clang-format on */

static size_t value_of(const struct dynamic_section *library, long tag)
{
    const ElfW(Dyn) *entry = library->entries;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

static const void *table_of(const struct dynamic_section *library, long tag)
{
    return library->base + value_of(library, tag);
}

static bool is_supported_tag(long tag)
{
    for (size_t i = 0; i < COUNT(supported_tags); i++)
        if (supported_tags[i] == tag)
            return true;
    return false;
}

static const char *check_entries(const struct dynamic_section *library)
{
    if (value_of(library, DT_VERDEFNUM) > 1) /* the first only names the library */
        return "defines symbol versions";
    for (const ElfW(Dyn) *entry = library->entries; entry->d_tag != DT_NULL; entry++)
        if (!is_supported_tag(entry->d_tag))
            return "has an unsupported entry in its dynamic section";
    return value_of(library, DT_GNU_HASH) ? NULL : "has no GNU hash table";
}

static const char *resolve(const struct dynamic_section *library, const ElfW(Sym) * symbol,
                           symbol_importer *import, void **address)
{
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC || symbol->st_shndx >= SHN_LORESERVE)
        return "has an unsupported kind of symbol";
    const char *names = table_of(library, DT_STRTAB);
    *address = symbol->st_shndx == SHN_UNDEF ? import(names + symbol->st_name, symbol)
                                             : library->base + symbol->st_value;
    return *address || ELF64_ST_BIND(symbol->st_info) == STB_WEAK
               ? NULL
               : "imports a symbol that the handler does not provide";
}

static const char *apply(const struct dynamic_section *library, const ElfW(Rela) * entry,
                         symbol_importer *import)
{
    const ElfW(Sym) *symbols = table_of(library, DT_SYMTAB);
    uint64_t type = ELF64_R_TYPE(entry->r_info);
    void *address = library->base;
    const char *problem = NULL;
    if (type == 0 || type == TLS_MODULE || type == TLS_OFFSET) /* arguments of __tls_get_addr */
        return NULL;
    if (!range_contains(library->writable, entry->r_offset))
        return "has text relocations";
    uintptr_t *place = (uintptr_t *)(library->base + entry->r_offset);
    if (type == TLS_DESCRIPTOR) {
        *place = (uintptr_t)import("__tls_get_addr", &(ElfW(Sym)){.st_info = STT_FUNC});
        return NULL;
    }
    if (type == ABSOLUTE || type == GOT_ENTRY || type == PLT_ENTRY)
        problem = resolve(library, &symbols[ELF64_R_SYM(entry->r_info)], import, &address);
    else if (type != RELATIVE)
        problem = "has an unsupported type of relocation";
    *place = (uintptr_t)address + (uintptr_t)entry->r_addend;
    return problem;
}

static const char *apply_table(const struct dynamic_section *library, long tag, long size_tag,
                               symbol_importer *import)
{
    const ElfW(Rela) *entries = table_of(library, tag);
    size_t count = value_of(library, size_tag) / sizeof *entries;
    const char *problem = NULL;
    for (size_t i = 0; i < count && !problem; i++)
        problem = apply(library, &entries[i], import);
    return problem;
}

/* An even entry is the offset of a word to which the base is added. An odd one is a bitmap of the
 * words that follow. */
static const char *apply_relr(const struct dynamic_section *library)
{
    const uintptr_t *entry = table_of(library, TAG_RELR);
    size_t next = 0, word = sizeof *entry;
    for (size_t left = value_of(library, TAG_RELR_SIZE) / word; left > 0; left--, entry++) {
        bool is_bitmap = *entry & 1;
        size_t offset = is_bitmap ? next : *entry;
        next = offset + word * (is_bitmap ? 8 * word - 1 : 1);
        for (uintptr_t bits = is_bitmap ? *entry >> 1 : 1; bits != 0; bits >>= 1, offset += word) {
            if (!range_contains(library->writable, offset))
                return "has text relocations";
            if (bits & 1)
                *(uintptr_t *)(library->base + offset) += (uintptr_t)library->base;
        }
    }
    return NULL;
}

const char *dynamic_section_relocate(const struct dynamic_section *library, symbol_importer *import)
{
    const char *problem = check_entries(library);
    if (!problem)
        problem = apply_table(library, DT_RELA, DT_RELASZ, import);
    if (!problem)
        problem = apply_table(library, DT_JMPREL, DT_PLTRELSZ, import);
    return problem ? problem : apply_relr(library);
}

void dynamic_section_run_constructors(const struct dynamic_section *library)
{
    typedef void constructor(int argc, char **argv, char **environment);
    char *empty[] = {NULL};
    if (value_of(library, DT_INIT))
        ((constructor *)(uintptr_t)table_of(library, DT_INIT))(0, empty, empty);
    constructor *const *array = table_of(library, DT_INIT_ARRAY);
    for (size_t i = 0; i < value_of(library, DT_INIT_ARRAYSZ) / sizeof *array; i++)
        array[i](0, empty, empty);
}

void *dynamic_section_find(const struct dynamic_section *library, const char *name)
{
    const ElfW(Sym) *symbol =
        gnu_hash_find_function(table_of(library, DT_GNU_HASH), table_of(library, DT_SYMTAB),
                               table_of(library, DT_STRTAB), name);
    return symbol ? library->base + symbol->st_value : NULL;
}
