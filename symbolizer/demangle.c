#include "symbolizer/demangle.h"

#include "base/text.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

enum { DEMANGLED_LIMIT = 16384 };

struct output {
    struct text text;
    jmp_buf overflow;
};

typedef int demangler(const char *name, int options, demangle_callbackref emit, void *output);

/* Back-references let a short name expand for ever, and only a jump can stop the demanglers. */
static void append_piece(const char *piece, size_t length, void *opaque)
{
    struct output *output = opaque;
    text_append(&output->text, piece, length);
    if (output->text.truncated)
        longjmp(output->overflow, 1);
}

static const char *demangle_with(demangler *run, int options, struct arena *arena, const char *name)
{
    char buffer[DEMANGLED_LIMIT];
    struct output output = {.text = TEXT_IN(buffer)};
    if (setjmp(output.overflow) != 0 || !run(name, options, append_piece, &output))
        return NULL;
    return arena_copy(arena, buffer, output.text.length);
}

const char *demangle_symbol(struct arena *arena, const char *name)
{
    if (!is_mangled(name))
        return name;
    /* Rust comes first, since its older names are valid C++ names too. */
    const char *plain = demangle_with(rust_demangle_callback, 0, arena, name);
    if (!plain)
        plain = demangle_with(cplus_demangle_v3_callback, DMGL_PARAMS | DMGL_ANSI, arena, name);
    return plain ? plain : name;
}

const char *demangle_type(struct arena *arena, const char *name)
{
    /* GCC marks the types that are local to a file with a star. */
    const char *plain = demangle_with(cplus_demangle_v3_callback, DMGL_PARAMS | DMGL_TYPES, arena,
                                      name + (name[0] == '*'));
    return plain ? plain : name;
}
