#include "symbolizer/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

struct output {
    struct text *text;
    jmp_buf overflow;
};

/* Back-references let a short name expand for ever, and only a jump can stop the demanglers. */
static void append_piece(const char *piece, size_t length, void *opaque)
{
    struct output *output = opaque;
    text_append(output->text, piece, length);
    if (output->text->truncated)
        longjmp(output->overflow, 1);
}

bool demangle_print_rust(const char *name, struct text *text)
{
    struct output output = {.text = text};
    if (setjmp(output.overflow) != 0)
        return false;
    return rust_demangle_callback(name, 0, append_piece, &output);
}

bool demangle_print_tree(struct demangle_component *tree, struct text *text)
{
    struct output output = {.text = text};
    if (setjmp(output.overflow) != 0)
        return false;
    return cplus_demangle_print_callback(0, tree, append_piece, &output);
}

static bool print_cxx(const char *name, int options, struct text *text)
{
    struct output output = {.text = text};
    *text = text_begin(text->bytes, text->capacity);
    if (setjmp(output.overflow) != 0)
        return false;
    return cplus_demangle_v3_callback(name, DMGL_PARAMS | options, append_piece, &output);
}

const char *demangle_symbol(struct arena *arena, const char *name)
{
    if (!is_mangled(name))
        return name;
    char buffer[DEMANGLED_LIMIT];
    struct text text = TEXT_IN(buffer);
    /* Rust comes first, since its older names are valid C++ names too. */
    bool printed = demangle_print_rust(name, &text) || print_cxx(name, DMGL_ANSI, &text);
    const char *plain = printed ? arena_copy(arena, buffer, text.length) : NULL;
    return plain ? plain : name;
}

/* A dot does not always begin the suffix: GCC has one in the type of a coroutine's frame. */
const char *demangle_function(struct arena *arena, const char *name)
{
    enum { DOT_LIMIT = 8 };
    size_t length = 0, end = strcspn(name, "@");
    for (unsigned dots = 0; dots < DOT_LIMIT && length < end; dots++) {
        length += 1 + strcspn(name + length + 1, ".@");
        const char *start = name[length] ? arena_copy(arena, name, length) : name;
        const char *plain = start ? demangle_symbol(arena, start) : NULL;
        if (plain != start)
            return plain;
    }
    return arena_copy(arena, name, end);
}

const char *demangle_type(struct arena *arena, const char *name)
{
    char buffer[DEMANGLED_LIMIT];
    struct text text = TEXT_IN(buffer);
    /* GCC marks the types that are local to a file with a star. */
    bool printed = print_cxx(name + (name[0] == '*'), DMGL_TYPES, &text);
    const char *plain = printed ? arena_copy(arena, buffer, text.length) : NULL;
    return plain ? plain : name;
}
