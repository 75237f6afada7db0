/* Small questions about a DWARF entry. Attributes are inherited from abstract origins. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_DIE_H
#define FAULTLINE_SYMBOLIZER_DWARF_DIE_H

#include "base/range.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* How deep entries may nest, and how long a chain of references may be. */
enum { DIE_DEPTH_LIMIT = 64 };

/* Declares `child`, and loops with it over the children of `parent`. */
#define DIE_FOR_EACH_CHILD(child, parent)                                                          \
    for (Dwarf_Die child, *more_##child = dwarf_child(parent, &(child)) == 0 ? &(child) : NULL;    \
         more_##child; more_##child = dwarf_siblingof(&(child), &(child)) == 0 ? &(child) : NULL)

/* `result` may be `die`. */
static inline bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *result)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), result);
}

static inline bool die_number(Dwarf_Die *die, unsigned name, Dwarf_Word *value)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), value) == 0;
}

static inline const char *die_string(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static inline bool die_flag(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    bool flag;
    return dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag) == 0 && flag;
}

/* One of the entry's own attributes, by its name in DWARF 5 or else in the GNU extension before. */
static inline Dwarf_Attribute *die_either_attribute(Dwarf_Die *die, unsigned standard, unsigned gnu,
                                                    Dwarf_Attribute *result)
{
    return dwarf_attr(die, standard, result) ? result : dwarf_attr(die, gnu, result);
}

static inline bool die_is_c_unit(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

/* Replaces a stub with the type, in a unit of its own, that it stands for. */
static inline void die_resolve_signature(Dwarf_Die *type)
{
    Dwarf_Die definition;
    if (die_follow(type, DW_AT_signature, &definition))
        *type = definition;
}

/* The entry's type without typedefs and qualifiers. Fails for void. `type` may be `die`. */
static inline bool die_plain_type(Dwarf_Die *die, Dwarf_Die *type)
{
    if (!die_follow(die, DW_AT_type, type) || dwarf_peel_type(type, type) != 0)
        return false;
    die_resolve_signature(type);
    return true;
}

/* The declaration of which an inlined or cloned entry is an instance; otherwise the entry. */
static inline Dwarf_Die die_origin(Dwarf_Die die)
{
    Dwarf_Die origin;
    for (int i = 0; i < DIE_DEPTH_LIMIT && die_follow(&die, DW_AT_abstract_origin, &origin); i++)
        die = origin;
    return die;
}

static inline bool die_has_code(Dwarf_Die *die)
{
    return dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges);
}

/* Linkers leave the ranges of the code that they discard at address 0, or in .debug_ranges at 1. */
static inline bool range_is_live(struct range range)
{
    return range.start > 1 && range.end > range.start;
}

/* Compilers leave such blocks behind, and what they hold belongs to the scope around them. */
static inline bool die_is_transparent(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return tag == DW_TAG_GNU_formal_parameter_pack ||
           (tag == DW_TAG_lexical_block && !die_has_code(die));
}

#endif
