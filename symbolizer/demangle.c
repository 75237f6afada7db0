#include "symbolizer/demangle.h"

#include "symbolizer/names/cxx_cost.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdlib.h>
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

/* An identifier may be printed from the heap, so the jump waits for the next punctuation. */
static void append_rust_piece(const char *piece, size_t length, void *opaque)
{
    struct output *output = opaque;
    if (length > 0 && piece[0] != '_' && ispunct((unsigned char)piece[0]))
        append_piece(piece, length, output);
    else
        text_append(output->text, piece, length);
}

static bool print_rust(const char *name, struct text *text)
{
    struct output output = {.text = text};
    if (setjmp(output.overflow) != 0)
        return false;
    return rust_demangle_callback(name, 0, append_rust_piece, &output) && !text->truncated;
}

/* In Rust's v0 mangling, FG or DG and a number in base 62 bind that many lifetimes. Returns the
 * first G that may bind more than one digit can count, or NULL. */
static char *find_large_binder(const char *at)
{
    for (; (at = strpbrk(at, "FD")); at++) {
        if (at[1] == 'G' && isalnum((unsigned char)at[2]) && isalnum((unsigned char)at[3]))
            return (char *)at + 1;
    }
    return NULL;
}

/* The demangler counts through a binder even in the parts that it does not print, where nothing can
 * stop it. Those letters may also be in an identifier, so a copy is tried with an H for each such
 * G. That is an error in a binder, and harmless elsewhere. */
static bool has_only_small_binders(const char *name, struct text scratch)
{
    if (strncmp(name, "_R", 2) != 0 || !find_large_binder(name))
        return true;
    char *copy = strdup(name);
    for (char *at = copy; at && (at = find_large_binder(at));)
        *at = 'H';
    bool is_valid = copy && print_rust(copy, &scratch);
    free(copy);
    return is_valid;
}

bool demangle_print_rust(const char *name, struct text *text)
{
    return has_only_small_binders(name, *text) && print_rust(name, text);
}

bool demangle_print_tree(struct demangle_component *tree, struct text *text)
{
    struct output output = {.text = text};
    if (setjmp(output.overflow) != 0)
        return false;
    return cxx_is_cheap_to_print(tree) &&
           cplus_demangle_print_callback(0, tree, append_piece, &output);
}

static bool print_cxx(const char *name, int options, struct text *text)
{
    struct output output = {.text = text};
    *text = text_begin(text->bytes, text->capacity);
    if (setjmp(output.overflow) != 0)
        return false;
    return cxx_is_cheap_to_demangle(name, DMGL_PARAMS | options) &&
           cplus_demangle_v3_callback(name, DMGL_PARAMS | options, append_piece, &output);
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
