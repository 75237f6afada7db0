#include "analysis/variables/call_site.h"

#include "analysis/expression/evaluator.h"

#include <string.h>

enum { TAIL_CALL_LIMIT = 32 };

static bool find_origin(Dwarf_Die *site, Dwarf_Die *origin)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(
        die_either_attribute(site, DW_AT_call_origin, DW_AT_abstract_origin, &attribute), origin);
}

/* Leaves in `site` the first call in a function for which `matches` is true. */
static bool find_site(Dwarf_Die *scope, bool (*matches)(Dwarf_Die *, void *), void *context,
                      unsigned depth, Dwarf_Die *site)
{
    DIE_FOR_EACH_CHILD (child, scope) {
        int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) && matches(&child, context)) {
            *site = child;
            return true;
        }
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
            depth < DIE_DEPTH_LIMIT && find_site(&child, matches, context, depth + 1, site))
            return true;
    }
    return false;
}

static bool is_tail_call(Dwarf_Die *site)
{
    return dwarf_hasattr(site, DW_AT_call_tail_call) || dwarf_hasattr(site, DW_AT_GNU_tail_call);
}

static bool returns_to(Dwarf_Die *site, void *address)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr found;
    return dwarf_formaddr(
               die_either_attribute(site, DW_AT_call_return_pc, DW_AT_low_pc, &attribute),
               &found) == 0 &&
           found == *(Dwarf_Addr *)address && !is_tail_call(site);
}

static const char *symbol_name(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return name ? name : dwarf_diename(function);
}

struct tail_search {
    const struct activation *callee;
    unsigned budget;
};

/* Replaces a declaration with the function of that name in the callee's module. */
static bool find_definition(const struct activation *callee, Dwarf_Die *function)
{
    const struct process *process = callee->process;
    const struct report_module *module =
        report_find_module(process->report, frame_lookup_address(&callee->frame));
    const char *name = symbol_name(function);
    struct symbols_function symbol;
    if (!name || !symbols_find_function_named(process_files(process, module), name, &symbol))
        return false;
    struct activation entry = {process, {.pc = module->range.start + symbol.offsets.start + 1}};
    if (!activation_find_scopes(&entry) || !entry.scope_count)
        return false;
    *function = *entry.scopes;
    return true;
}

static bool may_reenter(Dwarf_Die *function, struct tail_search *search);

static bool may_lead_back(Dwarf_Die *site, void *context)
{
    struct tail_search *search = context;
    Dwarf_Die target;
    if (!is_tail_call(site))
        return false;
    if (search->budget == 0 || !find_origin(site, &target) ||
        (!die_has_code(&target) && !find_definition(search->callee, &target)))
        return true;
    search->budget--;
    return may_reenter(&target, search);
}

/* Whether tail calls from a function might begin the callee again, with other arguments. They
 * might if they cannot all be followed to their ends; those that loop run out of budget. */
static bool may_reenter(Dwarf_Die *function, struct tail_search *search)
{
    Dwarf_Die site;
    bool lists_its_tail_calls = dwarf_hasattr(function, DW_AT_call_all_calls) ||
                                dwarf_hasattr(function, DW_AT_call_all_tail_calls) ||
                                dwarf_hasattr(function, DW_AT_GNU_all_call_sites) ||
                                dwarf_hasattr(function, DW_AT_GNU_all_tail_call_sites);
    return !lists_its_tail_calls || find_site(function, may_lead_back, search, 0, &site);
}

static uint64_t entry_address(const struct activation *activation)
{
    Dwarf_Addr base, start, end;
    bool found = dwarf_ranges(activation->scopes, 0, &base, &start, &end) > 0;
    return found ? start + activation->bias : 0;
}

/* Compares symbols, since in DWARF a function and its clones, which take other arguments, have
 * one name. */
static bool is_named_by(const struct activation *callee, Dwarf_Die *declaration)
{
    const char *name = symbol_name(declaration);
    struct symbols_function symbol;
    return name && process_find_function(callee->process, entry_address(callee), &symbol) &&
           strcmp(symbol.name, name) == 0;
}

static bool calls(Dwarf_Die *site, const struct activation *callee, call_target_finder *find_target)
{
    Dwarf_Die origin;
    if (find_origin(site, &origin))
        return die_has_code(&origin) ? origin.addr == callee->scopes->addr
                                     : is_named_by(callee, &origin);
    Dwarf_Attribute attribute;
    uint64_t target = find_target(
        die_either_attribute(site, DW_AT_call_target, DW_AT_GNU_call_site_target, &attribute),
        callee->caller);
    return target != 0 && target == entry_address(callee);
}

static bool names_register(Dwarf_Attribute *location, Dwarf_Word *number)
{
    struct expression expression;
    return location &&
           dwarf_getlocation(location, &expression.operations, &expression.count) == 0 &&
           expression_is_register(&expression, number);
}

static bool is_wanted(Dwarf_Die *parameter, Dwarf_Attribute *attribute, const Dwarf_Op *op)
{
    Dwarf_Attribute own, entry;
    if (op->atom == DW_OP_GNU_parameter_ref) {
        Dwarf_Die wanted, passed;
        return dwarf_getlocation_die(attribute, op, &wanted) == 0 &&
               dwarf_formref_die(die_either_attribute(parameter, DW_AT_call_parameter,
                                                      DW_AT_abstract_origin, &own),
                                 &passed) &&
               passed.addr == wanted.addr;
    }
    Dwarf_Word wanted, passed;
    return dwarf_getlocation_attr(attribute, op, &entry) == 0 && names_register(&entry, &wanted) &&
           names_register(dwarf_attr(parameter, DW_AT_location, &own), &passed) && passed == wanted;
}

static Dwarf_Die *find_own_site(const struct activation *caller)
{
    struct address_scopes *code = caller->code;
    Dwarf_Addr return_address = caller->frame.pc - caller->bias;
    if (code->has_call_site == ANSWER_UNKNOWN)
        code->has_call_site =
            find_site(caller->scopes, returns_to, &return_address, 0, &code->call_site) ? ANSWER_YES
                                                                                        : ANSWER_NO;
    return code->has_call_site == ANSWER_YES ? &code->call_site : NULL;
}

static bool may_be_reentered(const struct activation *callee)
{
    struct address_scopes *code = callee->code;
    struct tail_search search = {callee, TAIL_CALL_LIMIT};
    if (code->may_be_reentered == ANSWER_UNKNOWN)
        code->may_be_reentered = may_reenter(callee->scopes, &search) ? ANSWER_YES : ANSWER_NO;
    return code->may_be_reentered == ANSWER_YES;
}

bool call_site_find_value(const struct activation *callee, Dwarf_Attribute *attribute,
                          const Dwarf_Op *op, call_target_finder *find_target,
                          Dwarf_Attribute *value)
{
    const struct activation *caller = callee->caller;
    Dwarf_Die *site = caller && caller->scope_count ? find_own_site(caller) : NULL;
    if (!site || !calls(site, callee, find_target) || may_be_reentered(callee))
        return false;
    DIE_FOR_EACH_CHILD (parameter, site) {
        if (is_wanted(&parameter, attribute, op) &&
            die_either_attribute(&parameter, DW_AT_call_value, DW_AT_GNU_call_site_value, value))
            return true;
    }
    return false;
}
