#include "symbolizer/inspect/variables.h"

#include "symbolizer/inspect/type_name.h"
#include "symbolizer/inspect/value.h"

#include <string.h>

/* The entries of one kind that a function declares, in the order of its source. */
struct declarations {
    int tag;
    Dwarf_Die entries[INSPECT_VARIABLE_LIMIT];
    const void *origins[INSPECT_VARIABLE_LIMIT];
    size_t count, limit, omitted;
};

/* gcc gives no names to the members of a parameter pack. */
static bool is_shown(Dwarf_Die *entry, Dwarf_Die *parent)
{
    bool in_pack = dwarf_tag(parent) == DW_TAG_GNU_formal_parameter_pack;
    if ((!dwarf_diename(entry) && !in_pack) || dwarf_hasattr(entry, DW_AT_declaration))
        return false;
    return dwarf_tag(entry) == DW_TAG_formal_parameter || !die_flag(entry, DW_AT_artificial);
}

/* An instance of a declaration that is already listed takes its place. */
static void declare(struct declarations *list, Dwarf_Die *entry, bool counts_as_omitted)
{
    const void *origin = die_origin(*entry).addr;
    size_t index = 0;
    while (index < list->count && list->origins[index] != origin)
        index++;
    if (index == list->limit) {
        list->omitted += counts_as_omitted;
        return;
    }
    list->count += index == list->count;
    list->origins[index] = origin;
    list->entries[index] = *entry;
}

static void declare_children(struct declarations *list, Dwarf_Die *scope, bool is_instance,
                             unsigned depth)
{
    DIE_FOR_EACH_CHILD (child, scope) {
        if (dwarf_tag(&child) == list->tag && is_shown(&child, scope))
            declare(list, &child, is_instance);
        /* No block of an abstract function has code, so there it says nothing of the scope. */
        else if (die_is_transparent(&child) && depth < DIE_DEPTH_LIMIT &&
                 (is_instance || dwarf_tag(&child) != DW_TAG_lexical_block))
            declare_children(list, &child, is_instance, depth + 1);
    }
}

/* An inlined or cloned scope may reorder its variables and leave out those that it lost; the
 * abstract scope has them all, in order. */
static void declare_scope(struct declarations *list, Dwarf_Die *scope)
{
    Dwarf_Die origin = die_origin(*scope);
    if (origin.addr != scope->addr)
        declare_children(list, &origin, false, 0);
    declare_children(list, scope, true, 0);
}

static void add_variable(struct inspected_scope *scope, const struct activation *activation,
                         Dwarf_Die *entry)
{
    struct arena *arena = activation->process->arena;
    char type_buffer[256], value_buffer[VALUE_TEXT_SIZE];
    struct text type = TEXT_IN(type_buffer), value = TEXT_IN(value_buffer);
    type_name_append(&type, entry);
    enum value_state state = value_append(&value, activation, entry);
    const char *name = dwarf_diename(entry) ? dwarf_diename(entry) : "...";
    struct inspected_variable *added = ARENA_APPEND(arena, scope->variables, scope->variable_count);
    if (added)
        *added = (struct inspected_variable){
            .name = arena_copy(arena, name, strlen(name)),
            .type = arena_copy(arena, type.bytes, type.length),
            .value = arena_copy(arena, value.bytes, value.length),
            .state = state,
            .is_argument = dwarf_tag(entry) == DW_TAG_formal_parameter,
        };
}

/* The function is activation->scopes[first], and its blocks follow up to `end`. */
static void add_variables(struct inspected_scope *scope, const struct activation *activation,
                          size_t first, size_t end, int tag)
{
    struct declarations list = {tag, .limit = INSPECT_VARIABLE_LIMIT - scope->variable_count};
    for (size_t i = first; i < end; i++)
        declare_scope(&list, &activation->scopes[i]);
    for (size_t i = 0; i < list.count; i++)
        add_variable(scope, activation, &list.entries[i]);
    scope->omitted += list.omitted;
}

void variables_inspect(struct inspection *inspection, const struct activation *activation,
                       uint32_t frame)
{
    uint32_t inline_index = 0;
    for (size_t end = activation->scope_count, first = end; first-- > 0;) {
        if (dwarf_tag(&activation->scopes[first]) == DW_TAG_lexical_block)
            continue;
        struct inspected_scope *scope =
            ARENA_APPEND(activation->process->arena, inspection->scopes, inspection->scope_count);
        if (!scope)
            return;
        *scope = (struct inspected_scope){frame, inline_index++};
        add_variables(scope, activation, first, end, DW_TAG_formal_parameter);
        add_variables(scope, activation, first, end, DW_TAG_variable);
        end = first;
    }
}
