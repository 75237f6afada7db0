#include "analysis/variables/activation.h"

#include "symbolizer/dwarf/line_table.h"
#include "symbolizer/dwarf/scopes.h"
#include "unwinder/rules.h"

#include <string.h>

static bool holds_address(Dwarf_Die *die, Dwarf_Addr address)
{
    /* Linkers move the functions that they discard to address 0. */
    Dwarf_Addr start;
    return (dwarf_lowpc(die, &start) != 0 || start != 0) && dwarf_haspc(die, address) == 1;
}

static const struct scopes *list_functions(const struct process *process, Dwarf_Die *unit)
{
    struct scopes listed = {process->arena, *unit};
    scopes_list_functions(&listed, SCOPES_ALL);
    struct scopes copy = listed;
    copy.functions.bytes =
        (void *)arena_copy(process->arena, listed.functions.bytes, listed.functions.size);
    scopes_release(&listed);
    return copy.functions.bytes ? (void *)arena_copy(process->arena, &copy, sizeof copy) : NULL;
}

static const struct scopes *functions_of(const struct process *process, Dwarf_Die *unit)
{
    const void **known = table_place(&process->cache->unit_functions, (uintptr_t)unit->addr);
    if (known && !*known)
        *known = list_functions(process, unit);
    return known ? *known : NULL;
}

static bool find_inner_scope(Dwarf_Die *parent, Dwarf_Addr address, unsigned depth,
                             Dwarf_Die *scope)
{
    DIE_FOR_EACH_CHILD (child, parent) {
        int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
            holds_address(&child, address)) {
            *scope = child;
            return true;
        }
        if (die_is_transparent(&child) && depth < DIE_DEPTH_LIMIT &&
            find_inner_scope(&child, address, depth + 1, scope))
            return true;
    }
    return false;
}

/* clang marks where a function's body begins. gcc begins the function's second row there. */
static bool is_in_prologue(Dwarf_Die *unit, Dwarf_Die *function, Dwarf_Addr address)
{
    Dwarf_Addr start, end, row_address, body = 0;
    Dwarf_Lines *lines;
    size_t line_count, row_count = 0;
    if (dwarf_lowpc(function, &start) != 0 || dwarf_highpc(function, &end) != 0 ||
        dwarf_getsrclines(unit, &lines, &line_count) != 0)
        return false;
    for (size_t i = line_rows_through(lines, line_count, start - 1); i < line_count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        bool flag;
        if (dwarf_lineaddr(line, &row_address) != 0 || row_address >= end)
            break;
        if (dwarf_lineendsequence(line, &flag) != 0 || flag)
            continue;
        if (dwarf_lineprologueend(line, &flag) == 0 && flag)
            return address < row_address;
        if (++row_count == 2)
            body = row_address;
    }
    return address < body;
}

static struct address_scopes *read_address_scopes(const struct process *process,
                                                  const struct report_module *module,
                                                  const struct frame *frame)
{
    struct symbols_module *files = process_files(process, module);
    struct address_scopes *code =
        files ? ARENA_ARRAY(process->arena, struct address_scopes, 1) : NULL;
    uint64_t address = frame_lookup_address(frame);
    Dwarf_Die unit;
    if (!code || !symbols_find_unit(files, address - module->range.start, &unit))
        return code;
    code->bias = module->range.start - symbols_link_base(files);
    address -= code->bias;
    const struct scopes *functions = functions_of(process, &unit);
    if (!functions)
        return NULL;
    const struct function_range *found = scopes_find_function(functions, address, NULL);
    if (!found)
        return code;
    Dwarf_Die scope = found->function->entry;
    code->in_prologue =
        frame_lookup_address(frame) == frame->pc && is_in_prologue(&unit, &scope, address);
    Dwarf_Die *added;
    do {
        added = ARENA_APPEND(process->arena, code->scopes, code->scope_count);
        if (!added)
            return NULL;
        *added = scope;
    } while (find_inner_scope(added, address, 0, &scope));
    return code;
}

bool activation_find_scopes(struct activation *activation)
{
    const struct process *process = activation->process;
    const struct frame *frame = &activation->frame;
    uint64_t address = frame_lookup_address(frame);
    const struct report_module *module = report_find_module(process->report, address);
    if (!module)
        return true;
    const void **known = table_place(address == frame->pc ? &process->cache->code_at_instructions
                                                          : &process->cache->code_at_calls,
                                     address);
    if (!known || (!*known && !(*known = read_address_scopes(process, module, frame))))
        return false;
    struct address_scopes *code = activation->code = (void *)(uintptr_t)*known;
    activation->bias = code->bias;
    activation->address = address - code->bias;
    activation->scopes = code->scopes;
    activation->scope_count = code->scope_count;
    activation->in_prologue = code->in_prologue && frame->flags & FRAME_EXACT_PC;
    return true;
}

/* Only gcc's variable tracking lists all of a function's calls. */
static bool is_tracked_by_gcc(Dwarf_Die *function)
{
    Dwarf_Die unit;
    Dwarf_Attribute attribute;
    const char *producer = dwarf_formstring(
        dwarf_attr(dwarf_diecu(function, &unit, NULL, NULL), DW_AT_producer, &attribute));
    return producer && strncmp(producer, "GNU ", strlen("GNU ")) == 0 &&
           (dwarf_hasattr(function, DW_AT_call_all_calls) ||
            dwarf_hasattr(function, DW_AT_GNU_all_call_sites));
}

void activation_pass_scratch_registers(const struct activation *callee, struct activation *caller)
{
    if (!caller->has_all_preserved || !callee->scope_count || !caller->scope_count ||
        callee->scopes->cu != caller->scopes->cu || !is_tracked_by_gcc(caller->scopes))
        return;
    uint64_t preserved = caller->process->report->cpu->rules->preserved;
    uint64_t passed = callee->registers.known & ~caller->registers.known & ~preserved;
    for (unsigned i = 0; i < REGISTER_LIMIT; i++) {
        if (passed >> i & 1)
            registers_set(&caller->registers, i, callee->registers.value[i]);
    }
}
