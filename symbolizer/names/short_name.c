#include "symbolizer/names/short_name.h"

#include "base/macros.h"
#include "symbolizer/demangle.h"
#include "symbolizer/names/cxx_cost.h"

#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

/* The parser recurses as deeply as a name is long, and back-references let a tree share nodes. */
enum { MANGLED_LIMIT = 4096, NODE_LIMIT = 1024 };

struct tree_walk {
    struct name_builder *builder;
    unsigned nodes_left;
};

static void add_printed(struct name_builder *builder, struct demangle_component *node)
{
    char buffer[SHORT_NAME_SIZE];
    struct text text = TEXT_IN(buffer);
    /* A conversion to a template's parameter cannot be printed without that template. */
    name_builder_parse(builder, demangle_print_tree(node, &text) ? buffer : "operator auto");
}

static void add_tree(struct tree_walk *walk, struct demangle_component *node)
{
    if (!node || walk->nodes_left == 0)
        return;
    walk->nodes_left--;
    switch (node->type) {
    case DEMANGLE_COMPONENT_QUAL_NAME:
    case DEMANGLE_COMPONENT_LOCAL_NAME:
        add_tree(walk, node->u.s_binary.left);
        add_tree(walk, node->u.s_binary.right);
        break;
    /* These have the name on the left, and on the right what a short name leaves out. */
    case DEMANGLE_COMPONENT_TYPED_NAME:
    case DEMANGLE_COMPONENT_TEMPLATE:
    case DEMANGLE_COMPONENT_TAGGED_NAME:
    case DEMANGLE_COMPONENT_CONST_THIS:
    case DEMANGLE_COMPONENT_VOLATILE_THIS:
    case DEMANGLE_COMPONENT_RESTRICT_THIS:
    case DEMANGLE_COMPONENT_REFERENCE_THIS:
    case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS:
    case DEMANGLE_COMPONENT_THUNK:
    case DEMANGLE_COMPONENT_VIRTUAL_THUNK:
    case DEMANGLE_COMPONENT_COVARIANT_THUNK:
    case DEMANGLE_COMPONENT_TLS_INIT:
    case DEMANGLE_COMPONENT_TLS_WRAPPER:
        add_tree(walk, node->u.s_binary.left);
        break;
    case DEMANGLE_COMPONENT_DEFAULT_ARG:
        add_tree(walk, node->u.s_unary_num.sub);
        break;
    case DEMANGLE_COMPONENT_LAMBDA:
    case DEMANGLE_COMPONENT_UNNAMED_TYPE:
        name_builder_add_closure(walk->builder);
        break;
    case DEMANGLE_COMPONENT_NAME:
        name_builder_add(walk->builder, node->u.s_name.s, (size_t)node->u.s_name.len);
        break;
    default:
        add_printed(walk->builder, node);
    }
}

/* Without DMGL_PARAMS the parser stops after the name, and so ignores a clone's suffix. */
static bool add_cxx(struct name_builder *builder, const char *symbol)
{
    if (strlen(symbol) > MANGLED_LIMIT || !cxx_is_cheap_to_parse(symbol))
        return false;
    void *memory;
    struct demangle_component *tree = cplus_demangle_v3_components(symbol, 0, &memory);
    if (!tree)
        return false;
    add_tree(&(struct tree_walk){builder, NODE_LIMIT}, tree);
    free(memory);
    return true;
}

/* Rust's v0 mangling tags with a Y the copy of a trait's default method for one type, which is
 * like a template argument. Before it come I for generic arguments, and N with a namespace. */
static bool is_rust_default_method(const char *symbol)
{
    const char *tag = symbol + strlen("_R");
    while (*tag == 'I' || (*tag == 'N' && tag[1]))
        tag += *tag == 'N' ? 2 : 1;
    return symbol[1] == 'R' && *tag == 'Y';
}

/* The Rust demangler builds no tree, so its text is parsed. */
static bool add_rust(struct name_builder *builder, const char *symbol)
{
    char buffer[DEMANGLED_LIMIT];
    struct text text = TEXT_IN(buffer);
    if (!demangle_print_rust(symbol, &text))
        return false;
    builder->omits_self_type = is_rust_default_method(symbol);
    name_builder_parse(builder, buffer);
    return true;
}

/* The length of a name without what marks a part or a copy of a function. Other dots stay, since
 * Go has them in every name. */
static size_t length_without_suffix(const char *name)
{
    static const char *const suffixes[] = {"cold",     "isra",       "constprop",  "part",
                                           "lto_priv", "llvm",       "localalias", "__uniq",
                                           "_omp_fn",  "specialized"};
    for (const char *dot = name; (dot = strchr(dot + 1, '.'));) {
        size_t length = strcspn(dot + 1, ".");
        if (strspn(dot + 1, "0123456789") == length)
            return (size_t)(dot - name);
        for (size_t i = 0; i < COUNT(suffixes); i++) {
            if (length == strlen(suffixes[i]) && memcmp(dot + 1, suffixes[i], length) == 0)
                return (size_t)(dot - name);
        }
    }
    return strlen(name);
}

void short_name_add_mangled(struct name_builder *builder, const char *symbol)
{
    if (!add_rust(builder, symbol) && !add_cxx(builder, symbol))
        name_builder_add(builder, symbol, length_without_suffix(symbol));
}

const char *short_name_from_symbol(struct arena *arena, const char *symbol)
{
    if (!is_mangled(symbol))
        return symbol[0] ? arena_copy(arena, symbol, length_without_suffix(symbol)) : NULL;
    char buffer[SHORT_NAME_SIZE];
    struct name_builder builder = {TEXT_IN(buffer)};
    short_name_add_mangled(&builder, symbol);
    return name_builder_finish(&builder, arena);
}

const char *short_name_from_demangled(struct arena *arena, const char *name)
{
    if (!strpbrk(name, "(<:"))
        return short_name_from_symbol(arena, name);
    char buffer[SHORT_NAME_SIZE];
    struct name_builder builder = {TEXT_IN(buffer)};
    name_builder_parse(&builder, name);
    return name_builder_finish(&builder, arena);
}
