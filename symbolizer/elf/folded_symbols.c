#include "symbolizer/elf/folded_symbols.h"

#include "symbolizer/demangle.h"

#include <ctype.h>
#include <string.h>

static bool holds(struct file_view bytes, const char *text)
{
    return bytes.size > 0 && memmem(bytes.bytes, bytes.size, text, strlen(text));
}

bool linker_can_fold(const struct elf_file *file)
{
    struct elf_section section;
    return elf_file_find_section(file, ".note.gnu.gold-version", &section) ||
           (elf_file_find_section(file, ".comment", &section) &&
            (holds(section.bytes, "LLD ") || holds(section.bytes, "mold ")));
}

/* Without a version, or a suffix such as ".localalias". In Rust, two dots stand for "::". */
static size_t length_of_stem(const char *name)
{
    return strcspn(name, strstr(name, "..") ? "@" : ".@");
}

/* A C++ constructor or destructor has several symbols, with C1 and C2, or D1 and D2. */
static bool are_variants(const char *a, const char *b, size_t length)
{
    size_t at = 0;
    while (a[at] == b[at])
        at++;
    return at > 0 && strchr("CDI", a[at - 1]) && isdigit((unsigned char)a[at]) &&
           memcmp(a + at + 1, b + at + 1, length - at - 1) == 0;
}

/* C libraries make their aliases weak, or give them a reserved name. */
static bool looks_like_c_alias(const char *name, bool has_weak)
{
    return !is_mangled(name) && (has_weak || name[0] == '_');
}

bool names_are_folded(const char *a, const char *b, bool has_weak)
{
    if (looks_like_c_alias(a, has_weak) || looks_like_c_alias(b, has_weak))
        return false;
    size_t length = length_of_stem(a);
    if (length != length_of_stem(b))
        return true;
    return memcmp(a, b, length) != 0 && !(is_mangled(a) && are_variants(a, b, length));
}
