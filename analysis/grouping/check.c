#include "analysis/grouping/check.h"

#include "symbolizer/dwarf/die.h"
#include "symbolizer/dwarf/scopes.h"
#include "unwinder/arch/x86_64_layout.h"
#include "unwinder/methods/code.h"

#include <elf.h>
#include <string.h>

enum { EPILOGUE_LIMIT = 16 /* instructions */, RSP = 4, RBP = 5, COMPARE = 7 };

/* One copy of a function's code. */
struct instance {
    const struct flow_code *code;
    Dwarf_Die entry;
};

static bool find_entry(const struct flow_code *code, uint64_t address, size_t depth,
                       Dwarf_Die *entry)
{
    const struct stored_module *module = code->module;
    struct scopes scopes = {code->arena};
    if (!symbols_find_unit(module->files, address - module->module->range.start, &scopes.root))
        return false;
    scopes_list_functions(&scopes, SCOPES_ALL);
    uint64_t end = UINT64_MAX;
    const struct function_range *range =
        scopes_find_function(&scopes, address - module->bias, NULL);
    const struct scope *scope =
        range ? scopes_find_innermost(&scopes, range->function, address - module->bias, &end)
              : NULL;
    size_t levels = 0;
    for (const struct scope *outer = scope; outer && outer->caller; outer = outer->caller)
        levels++;
    for (; levels > depth; levels--)
        scope = scope->caller;
    if (scope)
        *entry = scope->entry;
    scopes_release(&scopes);
    return scope != NULL;
}

struct declaration {
    bool is_method, returns_value;
    Dwarf_Word encoding; /* of the first parameter but the object; 0 unless that is a number */
};

static struct declaration read_declaration(Dwarf_Die entry)
{
    Dwarf_Die function = die_origin(entry), type;
    struct declaration found = {.returns_value = dwarf_hasattr_integrate(&function, DW_AT_type)};
    DIE_FOR_EACH_CHILD (child, &function) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter)
            continue;
        const char *name = die_string(&child, DW_AT_name);
        if (die_flag(&child, DW_AT_artificial) || (name && strcmp(name, "self") == 0)) {
            found.is_method = true;
            continue;
        }
        if (die_plain_type(&child, &type) && dwarf_tag(&type) == DW_TAG_base_type)
            die_number(&type, DW_AT_encoding, &found.encoding);
        break;
    }
    return found;
}

static bool holds(struct instance *instance, uint64_t address)
{
    return dwarf_haspc(&instance->entry, address - instance->code->module->bias) == 1;
}

/* Loads, tests and padding. An inlined test may read the caller's data. */
static bool only_reads(const struct x86_layout *layout)
{
    unsigned opcode = layout->opcode;
    if (opcode == 0x80 || opcode == 0x81 || opcode == 0x83)
        return layout->reg == COMPARE;
    return (opcode >= 0x38 && opcode <= 0x3b) || opcode == 0x84 || opcode == 0x85 ||
           opcode == 0x8a || opcode == 0x8b || opcode == 0x8d || opcode == (X86_ESCAPED | 0x1f) ||
           opcode == (X86_ESCAPED | 0xb6);
}

/* Whether an instruction goes straight on, and changes nothing but registers and the frame. */
static bool is_idle(const struct flow_code *code, uint64_t address, struct instruction *decoded)
{
    size_t size;
    const uint8_t *bytes = stored_module_code(code->module, address, &size);
    struct x86_layout layout;
    return code_decode(code->target, &(struct code_window){0}, address, decoded) &&
           decoded->flow == FLOW_NEXT && bytes && x86_64_split(bytes, size, &layout) &&
           (!layout.is_memory || layout.rm == RSP || layout.rm == RBP || only_reads(&layout));
}

static bool is_idle_before(struct instance *instance, const struct flow_decision *decision)
{
    const uint64_t *at = decision->path.addresses;
    if (holds(instance, *at) && holds(instance, *at - 1)) /* the path lacks the function's start */
        return false;
    for (; *at != decision->branch; at++) {
        if (holds(instance, *at) && !is_idle(instance->code, *at, &(struct instruction){0}))
            return false;
    }
    return true;
}

/* Follows the way that does not fail, until it leaves the function. */
static bool is_idle_after(struct instance *instance, const struct flow_decision *decision)
{
    struct instruction next;
    if (!code_decode(instance->code->target, &(struct code_window){0}, decision->branch, &next) ||
        next.flow != FLOW_BRANCH)
        return false;
    uint64_t address = decision->branch + next.size;
    if (address == decision->fatal_way)
        address = (uint64_t)next.destination.offset;
    for (unsigned i = 0; i < EPILOGUE_LIMIT; i++, address += next.size) {
        if (!holds(instance, address))
            return true;
        if (!is_idle(instance->code, address, &next))
            return next.flow == FLOW_RETURN;
    }
    return false;
}

static const struct flow_decision *find_decision(const struct flow_summary *flow, uint64_t address)
{
    for (size_t i = 0; i < flow->decision_count; i++) {
        const struct flow_path *path = &flow->decisions[i].path;
        for (size_t step = 0; step < path->count; step++) {
            if (path->addresses[step] == address)
                return &flow->decisions[i];
            if (path->addresses[step] == flow->decisions[i].branch)
                break;
        }
    }
    return NULL;
}

enum check_verdict check_judge(const struct flow_code *code, const struct flow_summary *flow,
                               uint64_t address, size_t depth)
{
    struct instance instance = {code};
    if (!find_entry(code, address, depth, &instance.entry))
        return CHECK_UNKNOWN;
    struct declaration declaration = read_declaration(instance.entry);
    if (declaration.encoding != DW_ATE_boolean)
        return declaration.is_method ? CHECK_METHOD : CHECK_UNKNOWN;
    const struct flow_decision *decision = find_decision(flow, address);
    return code->target->cpu->elf_machine == EM_X86_64 && decision && !declaration.returns_value &&
                   is_idle_before(&instance, decision) && is_idle_after(&instance, decision)
               ? CHECK_ASSERTION
               : CHECK_UNKNOWN;
}
