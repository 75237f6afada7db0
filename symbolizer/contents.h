/* What a module's files hold, for those who walk stacks, read variables or disassemble.
 *
 * Files are opened at first use and stay the module's. They can be for any CPU and byte order. */
#ifndef FAULTLINE_SYMBOLIZER_CONTENTS_H
#define FAULTLINE_SYMBOLIZER_CONTENTS_H

#include "base/range.h"
#include "symbolizer/symbols.h"

#include <elfutils/libdw.h>

/* The file that the process loaded, or NULL. A separate debug file, having no code, is not it. */
Elf *symbols_binary(struct symbols_module *module);

/* Offers the image of a module that has no file, such as a vDSO that a core holds. It is copied,
 * and used only if it has the module's build id. Call this before anything else reads the module.
 */
void symbols_offer_image(struct symbols_module *module, const void *bytes, size_t size);

/* The address that the module's files give to its ELF header. Add it to an offset to get an
 * address as ELF and DWARF have them. */
uint64_t symbols_link_base(struct symbols_module *module);

/* The binary's bytes at an offset, or NULL. *size is how many follow in the same segment, and
 * *executable, if given, whether that segment is code. */
const uint8_t *symbols_bytes(struct symbols_module *module, uint64_t offset, size_t *size,
                             bool *executable);

/* The function symbol that holds an offset, from the best symbol table. It reads no DWARF. The
 * name is not demangled, and may end in ".cold" or the like. */
struct symbols_function {
    struct range offsets;
    const char *name;
};
bool symbols_find_function(struct symbols_module *module, uint64_t offset,
                           struct symbols_function *function);

/* The same by name. Of a function's aliases, it knows the one that the above gives. */
bool symbols_find_function_named(struct symbols_module *module, const char *name,
                                 struct symbols_function *function);

/* The same for variables and constants. */
bool symbols_find_object(struct symbols_module *module, uint64_t offset,
                         struct symbols_function *object);

/* Where a variable of that name is, whatever its version. It reads the whole symbol table. */
bool symbols_find_object_named(struct symbols_module *module, const char *name, uint64_t *offset);

/* All of the module's DWARF, inflated and joined to its dwz file, or NULL. This can be slow. */
Dwarf *symbols_dwarf(struct symbols_module *module);

/* The unit in it that holds an offset; for split DWARF, the unit in the .dwo file. */
bool symbols_find_unit(struct symbols_module *module, uint64_t offset, Dwarf_Die *unit);

/* The module's .debug_frame, or NULL. It is quick when there is none. */
Dwarf_CFI *symbols_debug_frame(struct symbols_module *module);

#endif
