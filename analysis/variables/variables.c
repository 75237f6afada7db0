#include "analysis/variables/variables.h"

#include "analysis/variables/type_name.h"
#include "analysis/variables/value.h"

#include <string.h>

struct declared_variable {
    Dwarf_Die entry;
    struct inspected_variable shown; /* all but its value */
};

/* What is in scope in one function, inlined or not: arguments in order, then locals. */
struct declared_function {
    struct declared_variable *variables;
    size_t variable_count, omitted;
};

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

static void add_variable(struct arena *arena, struct declared_function *function, Dwarf_Die *entry)
{
    char type_buffer[256];
    struct text type = TEXT_IN(type_buffer);
    type_name_append(&type, entry);
    const char *name = dwarf_diename(entry) ? dwarf_diename(entry) : "...";
    struct declared_variable *added =
        ARENA_APPEND(arena, function->variables, function->variable_count);
    if (added)
        *added = (struct declared_variable){
            *entry,
            {.name = arena_copy(arena, name, strlen(name)),
             .type = arena_copy(arena, type.bytes, type.length),
             .is_argument = dwarf_tag(entry) == DW_TAG_formal_parameter}};
}

/* The function is the first of the scopes, and the rest are its blocks. */
static void add_variables(struct arena *arena, struct declared_function *function,
                          Dwarf_Die *scopes, size_t scope_count, int tag)
{
    struct declarations list = {tag, .limit = INSPECT_VARIABLE_LIMIT - function->variable_count};
    for (size_t i = 0; i < scope_count; i++)
        declare_scope(&list, &scopes[i]);
    for (size_t i = 0; i < list.count; i++)
        add_variable(arena, function, &list.entries[i]);
    function->omitted += list.omitted;
}

/* From the innermost inlined one outward. */
static void add_functions(struct arena *arena, struct address_scopes *code)
{
    for (size_t end = code->scope_count, first = end; first-- > 0;) {
        if (dwarf_tag(&code->scopes[first]) == DW_TAG_lexical_block)
            continue;
        struct declared_function *function =
            ARENA_APPEND(arena, code->functions, code->function_count);
        if (!function)
            return;
        add_variables(arena, function, code->scopes + first, end - first, DW_TAG_formal_parameter);
        add_variables(arena, function, code->scopes + first, end - first, DW_TAG_variable);
        end = first;
    }
}

static void read_values(struct inspected_scope *scope, const struct declared_function *function,
                        const struct activation *activation)
{
    struct arena *arena = activation->process->arena;
    scope->variables = ARENA_ARRAY(arena, struct inspected_variable, function->variable_count);
    scope->variable_count = scope->variables ? function->variable_count : 0;
    scope->omitted = function->omitted;
    for (size_t i = 0; i < scope->variable_count; i++) {
        char buffer[VALUE_TEXT_SIZE];
        struct text value = TEXT_IN(buffer);
        struct inspected_variable *variable = &scope->variables[i];
        *variable = function->variables[i].shown;
        variable->state = value_append(&value, activation, &function->variables[i].entry);
        variable->value = arena_copy(arena, value.bytes, value.length);
    }
}

void variables_inspect(struct inspection *inspection, const struct activation *activation,
                       uint32_t frame)
{
    struct arena *arena = activation->process->arena;
    struct address_scopes *code = activation->code;
    if (code && code->function_count == 0)
        add_functions(arena, code);
    for (uint32_t i = 0; code && i < code->function_count; i++) {
        struct inspected_scope *scope =
            ARENA_APPEND(arena, inspection->scopes, inspection->scope_count);
        if (!scope)
            return;
        *scope = (struct inspected_scope){frame, i};
        read_values(scope, &code->functions[i], activation);
    }
}
