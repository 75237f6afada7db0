#include "symbolizer/dwarf/discarded_lines.h"

#include "base/bytes.h"

#include <dwarf.h>
#include <sys/mman.h>
#include <unistd.h>

/* The opcodes that follow a table's header; empty if the header makes no sense. */
static struct file_view find_program(struct file_view section, uint64_t offset, bool big_endian)
{
    enum { LONGEST_PREFIX = 24 };
    if (!bytes_within(offset, LONGEST_PREFIX, section.size))
        return (struct file_view){0};
    size_t word = bytes_load(section.bytes + offset, 4, big_endian) == DWARF3_LENGTH_64_BIT ? 8 : 4;
    size_t at = (size_t)offset + word - 4;
    uint64_t length = bytes_load(section.bytes + at, word, big_endian);
    at += word;
    size_t end = at + (size_t)MIN(length, section.size - at);
    at += bytes_load(section.bytes + at, 2, big_endian) >= 5 ? 4 : 2;
    uint64_t header_length = bytes_load(section.bytes + at, word, big_endian);
    at += word;
    if (!bytes_within(at, header_length, end))
        return (struct file_view){0};
    at += (size_t)header_length;
    return (struct file_view){section.bytes + at, end - at};
}

/* An uncompressed file is mapped privately, so the file itself does not change. */
static bool make_writable(const struct debug_image *image, struct file_view part)
{
    uintptr_t start = ALIGN_DOWN((uintptr_t)part.bytes, (uintptr_t)getpagesize());
    return image->is_allocated || !image->source.file->is_mapped ||
           mprotect((void *)start, (uintptr_t)part.bytes + part.size - start,
                    PROT_READ | PROT_WRITE) == 0;
}

/* The opcode can be found without decoding the program. If its first byte were an operand, its
 * zeros would begin an extended opcode of length 0, which no valid program has. */
bool discarded_lines_move(const struct debug_image *image, uint64_t offset)
{
    const struct elf_file *file = image->source.file;
    bool big_endian = elf_file_is_big_endian(file);
    struct file_view program = find_program(image->sections[SECTION_LINE], offset, big_endian);
    uint8_t width = file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    const uint8_t start_at_zero[3 + 8] = {0, (uint8_t)(width + 1), DW_LNE_set_address};
    size_t size = 3 + (size_t)width;
    uint8_t *at = program.size ? memmem(program.bytes, program.size, start_at_zero, size) : NULL;
    if (at && !make_writable(image, program))
        return false;
    for (; at; at = memmem(at, (size_t)(program.bytes + program.size - at), start_at_zero, size))
        at[big_endian ? 3 : size - 1] = 0xf8;
    return true;
}
