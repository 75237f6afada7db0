#include "analysis/variables/type_name.h"

#include <inttypes.h>
#include <string.h>

enum { NAME_SIZE = 256, DEPTH_LIMIT = 16 };

/* Each level of a type wraps the declarator that the levels outside it have built: a pointer to
 * an array is "*", then "(*)[4]", then "int (*)[4]". */
static void append_type_of(struct text *text, Dwarf_Die *owner, const char *declarator,
                           unsigned depth);

static void append_named(struct text *text, const char *keyword, const char *name,
                         const char *declarator)
{
    text_format(text, "%s%s%s%s", keyword, name ? name : "{...}", *declarator ? " " : "",
                declarator);
}

static const char *keyword_of(Dwarf_Die *type)
{
    Dwarf_Die unit;
    if (!die_is_c_unit(dwarf_diecu(type, &unit, NULL, NULL)) && dwarf_diename(type))
        return "";
    switch (dwarf_tag(type)) {
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
        return "struct ";
    case DW_TAG_union_type:
        return "union ";
    case DW_TAG_enumeration_type:
        return "enum ";
    default:
        return "";
    }
}

static const char *qualifier_of(int tag)
{
    switch (tag) {
    case DW_TAG_const_type:
        return "const";
    case DW_TAG_volatile_type:
        return "volatile";
    case DW_TAG_restrict_type:
        return "restrict";
    case DW_TAG_atomic_type:
        return "_Atomic";
    default:
        return NULL;
    }
}

static int tag_under_qualifiers(Dwarf_Die type)
{
    for (int i = 0; i < DEPTH_LIMIT && qualifier_of(dwarf_tag(&type)); i++)
        die_follow(&type, DW_AT_type, &type);
    return dwarf_tag(&type);
}

/* gcc qualifies both an array and its elements. */
static void append_qualifier(struct text *text, const char *qualifier)
{
    size_t length = strlen(qualifier);
    if (text->length <= length ||
        strncmp(text->bytes + text->length - length - 1, qualifier, length) != 0)
        text_format(text, "%s ", qualifier);
}

static void append_dimensions(struct text *text, Dwarf_Die *array)
{
    DIE_FOR_EACH_CHILD (dimension, array) {
        Dwarf_Word bound;
        if (die_number(&dimension, DW_AT_count, &bound))
            text_format(text, "[%" PRIu64 "]", bound);
        else if (die_number(&dimension, DW_AT_upper_bound, &bound))
            text_format(text, "[%" PRIu64 "]", bound + 1);
        else
            text_append_string(text, "[]");
    }
}

static void append_parameters(struct text *text, Dwarf_Die *function, unsigned depth)
{
    size_t count = 0;
    text_append_string(text, "(");
    DIE_FOR_EACH_CHILD (parameter, function) {
        if (text->truncated)
            return;
        text_append_string(text, count++ ? ", " : "");
        if (dwarf_tag(&parameter) == DW_TAG_unspecified_parameters)
            text_append_string(text, "...");
        else
            append_type_of(text, &parameter, "", depth + DEPTH_LIMIT / 4);
    }
    text_append_string(text, count ? ")" : "void)");
}

/* Returns false for a type that has a name of its own, and so wraps nothing. */
static bool wrap_declarator(struct text *wrapped, Dwarf_Die *type, const char *declarator,
                            unsigned depth)
{
    int tag = dwarf_tag(type);
    if (dwarf_diename(type))
        return false;
    if (tag == DW_TAG_array_type || tag == DW_TAG_subroutine_type) {
        text_format(wrapped, *declarator && *declarator != '[' ? "(%s)" : "%s", declarator);
        if (tag == DW_TAG_array_type)
            append_dimensions(wrapped, type);
        else
            append_parameters(wrapped, type, depth);
    } else if (tag == DW_TAG_pointer_type || tag == DW_TAG_ptr_to_member_type) {
        text_format(wrapped, "%s%s", tag == DW_TAG_pointer_type ? "*" : "::*", declarator);
    } else if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type) {
        text_format(wrapped, "%s%s", tag == DW_TAG_reference_type ? "&" : "&&", declarator);
    } else if (qualifier_of(tag)) {
        append_named(wrapped, "", qualifier_of(tag), declarator);
    }
    return wrapped->length > 0;
}

static void append_type_of(struct text *text, Dwarf_Die *owner, const char *declarator,
                           unsigned depth)
{
    char buffer[NAME_SIZE];
    struct text wrapped = TEXT_IN(buffer);
    Dwarf_Die type;
    if (depth > DEPTH_LIMIT) {
        append_named(text, "", "...", declarator);
    } else if (!die_follow(owner, DW_AT_type, &type)) {
        append_named(text, "", "void", declarator);
    } else if (qualifier_of(dwarf_tag(&type)) &&
               tag_under_qualifiers(type) != DW_TAG_pointer_type) {
        append_qualifier(text, qualifier_of(dwarf_tag(&type)));
        append_type_of(text, &type, declarator, depth + 1);
    } else if (wrap_declarator(&wrapped, &type, declarator, depth)) {
        append_type_of(text, &type, buffer, depth + 1);
    } else {
        die_resolve_signature(&type);
        append_named(text, keyword_of(&type), dwarf_diename(&type), declarator);
    }
}

void type_name_append(struct text *text, Dwarf_Die *variable)
{
    append_type_of(text, variable, "", 0);
}
