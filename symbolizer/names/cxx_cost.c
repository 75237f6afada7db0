#include "symbolizer/names/cxx_cost.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

enum {
    NAME_LIMIT = 1024, /* libiberty's own, which it does not apply when asked for a tree */
    BACKTRACK_LIMIT = 8,
    GROWTH_LIMIT = 1 << 16,
    NODE_LIMIT = 1 << 15,
    TRIAL_OUTPUT_LIMIT = 1 << 15,
};

/* The names here are not parsed, so letters in an identifier count too. That only errs on the safe
 * side. Returns the length of the back-reference at `at`, such as S3_ or T_, or 0. */
static size_t reference_length(const char *at)
{
    if (*at != 'S' && *at != 'T')
        return 0;
    size_t length = 1;
    while (isdigit((unsigned char)at[length]) || (*at == 'S' && isupper((unsigned char)at[length])))
        length++;
    return at[length] == '_' ? length + 1 : 0;
}

/* In a conversion operator's type, the parser reads the arguments after each T_ twice. */
bool cxx_is_cheap_to_parse(const char *name)
{
    unsigned count = 0;
    for (const char *at = strstr(name, "cv"); at && (at = strchr(at + 1, 'T'));)
        count += at[reference_length(at)] == 'I';
    return count <= BACKTRACK_LIMIT;
}

/* An expansion of types or of expressions, either sizeof..., or an empty pack in either spelling.
 */
static bool may_have_packs(const char *name)
{
    return strstr(name, "Dp") || strstr(name, "sp") || strstr(name, "sZ") || strstr(name, "sP") ||
           strstr(name, "JE") || strstr(name, "IE");
}

/* Bounds the number of ways to any one node. Each use of a substitution is one more way to it, and
 * each template parameter may double the ways to its argument. */
static bool has_few_references(const char *name)
{
    unsigned short uses[NAME_LIMIT] = {0};
    unsigned long growth = 1;
    for (const char *at = name; growth <= GROWTH_LIMIT && (at = strpbrk(at, "ST")); at++) {
        size_t length = reference_length(at);
        if (length == 0)
            continue;
        unsigned long index = length == 2 ? 0 : strtoul(at + 1, NULL, 36) + 1;
        unsigned before = *at == 'S' && length <= 4 && index < NAME_LIMIT ? uses[index]++ : 0;
        growth = growth / (before + 1) * (before + 2);
    }
    return growth <= GROWTH_LIMIT;
}

/* Compilers have mangled A::x in two ways that begin alike. libiberty tries both to demangle a
 * name, but for a tree it goes by a flag that it never sets, so that tree says nothing about the
 * name. */
static bool may_be_ambiguous(const char *name)
{
    for (const char *at = name; (at = strstr(at, "sr")); at++) {
        if (at[2] && (!isupper((unsigned char)at[2]) || strchr("CUL", at[2])))
            return true;
    }
    return false;
}

struct survey {
    unsigned nodes_left;
    /* Puts a name before each item of a list that may print nothing. Fails if there is no room. */
    struct demangle_component *prefix, *spare, *spare_end;
};

static bool prefix_silent_item(struct survey *survey, struct demangle_component **item)
{
    if (!*item || ((*item)->type != DEMANGLE_COMPONENT_TEMPLATE_PARAM &&
                   (*item)->type != DEMANGLE_COMPONENT_PACK_EXPANSION))
        return true;
    if (survey->spare == survey->spare_end ||
        !cplus_demangle_fill_component(survey->spare, DEMANGLE_COMPONENT_QUAL_NAME, survey->prefix,
                                       *item))
        return false;
    *item = survey->spare++;
    return true;
}

/* Visits a shared node once for each use, as the search for a pack does. */
static bool survey_tree(struct survey *survey, struct demangle_component *node)
{
    if (!node)
        return true;
    if (survey->nodes_left-- == 0)
        return false;
    switch (node->type) {
    case DEMANGLE_COMPONENT_NAME:
    case DEMANGLE_COMPONENT_OPERATOR:
    case DEMANGLE_COMPONENT_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_EXTENDED_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_FIXED_TYPE:
    case DEMANGLE_COMPONENT_SUB_STD:
    case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
    case DEMANGLE_COMPONENT_FUNCTION_PARAM:
    case DEMANGLE_COMPONENT_UNNAMED_TYPE:
    case DEMANGLE_COMPONENT_CHARACTER:
    case DEMANGLE_COMPONENT_NUMBER:
        return true;
    case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
        return survey_tree(survey, node->u.s_extended_operator.name);
    case DEMANGLE_COMPONENT_CTOR:
        return survey_tree(survey, node->u.s_ctor.name);
    case DEMANGLE_COMPONENT_DTOR:
        return survey_tree(survey, node->u.s_dtor.name);
    case DEMANGLE_COMPONENT_LAMBDA:
    case DEMANGLE_COMPONENT_DEFAULT_ARG:
        return survey_tree(survey, node->u.s_unary_num.sub);
    case DEMANGLE_COMPONENT_ARGLIST:
    case DEMANGLE_COMPONENT_TEMPLATE_ARGLIST:
        if (!prefix_silent_item(survey, &node->u.s_binary.left))
            return false;
        break;
    default:
        break;
    }
    return survey_tree(survey, node->u.s_binary.left) &&
           survey_tree(survey, node->u.s_binary.right);
}

bool cxx_is_cheap_to_print(struct demangle_component *tree)
{
    return survey_tree(&(struct survey){.nodes_left = NODE_LIMIT}, tree);
}

struct trial {
    size_t length;
    jmp_buf overflow;
};

static void count_piece(const char *piece, size_t length, void *opaque)
{
    (void)piece;
    struct trial *trial = opaque;
    trial->length += length;
    if (trial->length > TRIAL_OUTPUT_LIMIT)
        longjmp(trial->overflow, 1);
}

/* Template parameters are looked up as the tree is printed, so only printing shows what they cost.
 * With the prefixes it takes the same steps as without, but is never silent for long. */
static bool passes_trial(struct demangle_component *tree, int options)
{
    struct demangle_component prefix, spare[NAME_LIMIT / 2];
    struct survey survey = {NODE_LIMIT, &prefix, spare, spare + NAME_LIMIT / 2};
    if (!cplus_demangle_fill_name(&prefix, "x", 1) || !survey_tree(&survey, tree))
        return false;
    struct trial trial = {0};
    if (setjmp(trial.overflow) != 0)
        return false;
    return cplus_demangle_print_callback(options, tree, count_piece, &trial);
}

bool cxx_is_cheap_to_demangle(const char *name, int options)
{
    if (strlen(name) > NAME_LIMIT || !cxx_is_cheap_to_parse(name))
        return false;
    if (!may_have_packs(name) || has_few_references(name))
        return true;
    void *memory;
    struct demangle_component *tree =
        may_be_ambiguous(name) ? NULL : cplus_demangle_v3_components(name, options, &memory);
    if (!tree)
        return false;
    bool is_cheap = passes_trial(tree, options);
    free(memory);
    return is_cheap;
}
