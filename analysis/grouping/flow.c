#include "analysis/grouping/flow.h"

#include "base/bytes.h"
#include "base/macros.h"
#include "base/sort.h"
#include "symbolizer/table.h"
#include "unwinder/arch/x86_64_layout.h"
#include "unwinder/methods/code.h"

#include <fnmatch.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

enum { NODE_LIMIT = 32768, PASS_LIMIT = 64, STRAIGHT_RUN_LIMIT = 16, RULE_CACHE_SIZE = 16 };
enum { SHORT_FUNCTION_SIZE = 1024 };
#define UNREACHED UINT32_MAX

/* An instruction. Nodes are numbered from 1, and node 0 stands for leaving the function. */
struct node {
    uint64_t address;
    uint64_t callee; /* or its slot, if the instruction names one */
    uint32_t next[2];
    uint32_t distance; /* to the site, in instructions */
    uint8_t next_count;
    bool returns;
};

/* The CFI's rule for the frame's address, and addresses for which it is known to hold. */
struct frame_rule {
    struct range range;
    uint64_t identity; /* 0 where there is no CFI */
};

struct graph {
    const struct flow_code *code;
    uint64_t site;
    struct code_window window;
    struct node *nodes;
    const struct flow_step *steps; /* for the same numbers, once the site has been reached */
    uint32_t count, visited;
    struct table numbers;       /* of nodes, by address */
    struct table dead_ends;     /* whether each callee is one */
    uint64_t switch_jump;       /* an indirect jump that stays in the function, or 0 */
    uint64_t explored_function; /* the last whose cases were explored */
    struct frame_rule rules[RULE_CACHE_SIZE];
    size_t rule_count; /* of those that were ever cached */
    struct flow_summary summary;
};

bool flow_is_in_plt(const struct flow_code *code, uint64_t address)
{
    Elf *elf = code->module->elf;
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR) ||
            address - code->module->bias - header.sh_addr >= header.sh_size)
            continue;
        const char *name = elf_strptr(elf, names, header.sh_name);
        return name && (strncmp(name, ".plt", 4) == 0 || strcmp(name, ".iplt") == 0);
    }
    return false;
}

static struct frame_rule find_frame_rule(const struct flow_code *code, uint64_t address)
{
    Dwarf_Frame *rules = stored_module_find_cfi(code->module, address);
    Dwarf_Op *operations;
    Dwarf_Addr end;
    size_t count;
    struct frame_rule rule = {{address, address + 1}};
    if (rules && dwarf_frame_cfa(rules, &operations, &count) == 0 && count > 0 &&
        dwarf_frame_info(rules, NULL, &end, NULL) >= 0)
        rule = (struct frame_rule){{address, end + code->module->bias},
                                   1 + operations->number + (operations->number2 << 8)};
    free(rules);
    return rule;
}

/* A look-up runs the function's CFI from its start, and one rule covers most of a function. */
static uint64_t identify_frame_rule(struct graph *graph, uint64_t address)
{
    for (size_t i = 0; i < RULE_CACHE_SIZE; i++) {
        if (range_contains(graph->rules[i].range, address))
            return graph->rules[i].identity;
    }
    struct frame_rule *rule = &graph->rules[graph->rule_count++ % RULE_CACHE_SIZE];
    *rule = find_frame_rule(graph->code, address);
    return rule->identity;
}

/* A call that returns leaves the frame as it was. What follows one that does not is padding or
 * another function, unless it is another part of this one. */
static bool call_falls_through(struct graph *graph, uint64_t return_address)
{
    uint64_t before = identify_frame_rule(graph, return_address - 1);
    return before == identify_frame_rule(graph, return_address);
}

bool flow_ends_at(const struct flow_code *code, uint64_t return_address)
{
    struct instruction next;
    return find_frame_rule(code, return_address - 1).identity !=
               find_frame_rule(code, return_address).identity ||
           (code_decode(code->target, &(struct code_window){0}, return_address, &next) &&
            next.flow == FLOW_TRAP);
}

static uint32_t find_node(struct graph *graph, uint64_t address)
{
    const void **number = table_place(&graph->numbers, address);
    if (number && !*number && graph->count < NODE_LIMIT) {
        graph->nodes[graph->count] = (struct node){address, .distance = UNREACHED};
        *number = (const void *)(uintptr_t)graph->count++;
    }
    return number ? (uint32_t)(uintptr_t)*number : 0;
}

static void add_edge(struct node *node, uint32_t next)
{
    node->next[node->next_count++] = next;
}

/* A tail call comes after the frame has been taken down. */
static bool has_frame(struct graph *graph, const struct node *node)
{
    return identify_frame_rule(graph, node->address) !=
           identify_frame_rule(graph, graph->nodes[1].address);
}

static bool find_function_starting_at(const struct walk_target *target, uint64_t address,
                                      struct range *function)
{
    return target->accessors->find_function(target->context, address, function) &&
           function->start == address;
}

static bool is_other_function(const struct graph *graph, uint64_t address)
{
    return address != graph->nodes[1].address &&
           find_function_starting_at(graph->code->target, address, &(struct range){0});
}

/* On x86-64, a switch either adds its table's address to an entry just before it jumps, or names a
 * table of addresses that are inside the function. */
static bool looks_like_switch(const struct flow_code *code, uint64_t jump)
{
    enum { REX_W = 0x48, ADD = 0x01, OF_REGISTERS = 0xc0, ADD_SIZE = 3 };
    const struct walk_target *target = code->target;
    size_t size;
    const uint8_t *bytes = stored_module_code(code->module, jump - ADD_SIZE, &size);
    struct x86_layout layout;
    if (target->cpu->elf_machine != EM_X86_64 || !bytes || size < ADD_SIZE ||
        !x86_64_split(bytes + ADD_SIZE, size - ADD_SIZE, &layout))
        return false;
    if (!layout.is_memory)
        return (bytes[0] & 0xf8) == REX_W && bytes[1] == ADD && bytes[2] >= OF_REGISTERS;
    const uint8_t *table =
        stored_module_constants(code->module, (uint64_t)layout.displacement, &size);
    struct range function;
    return layout.rm == X86_BASE_COMPLEX && table && size >= sizeof(uint64_t) &&
           target->accessors->find_function(target->context, jump, &function) &&
           range_contains((struct range){function.start + 1, function.end},
                          bytes_load(table, sizeof(uint64_t), false));
}

static void add_jump(struct graph *graph, struct node *node, const struct effect *destination)
{
    const struct flow_code *code = graph->code;
    struct flow_summary *summary = &graph->summary;
    bool is_direct = destination->kind == EFFECT_SET && destination->base == REGISTER_NONE;
    uint64_t next = (uint64_t)destination->offset;
    if (is_direct && !flow_is_in_plt(code, next) &&
        (graph->site != 0 || has_frame(graph, node) || !is_other_function(graph, next))) {
        add_edge(node, find_node(graph, next));
        return;
    }
    if (!is_direct && (has_frame(graph, node) || looks_like_switch(code, node->address))) {
        graph->switch_jump = node->address;
        add_edge(node, 0);
        return;
    }
    if (summary->tail_call_count++ < FLOW_TAIL_CALL_LIMIT)
        summary->tail_calls[summary->tail_call_count - 1] = node->address;
    if (graph->site != 0)
        add_edge(node, 0);
}

/* A short function that has no way out, and ends in a call or a trap. */
static bool cannot_return(const struct walk_target *target, uint64_t address)
{
    struct range function;
    if (!find_function_starting_at(target, address, &function) ||
        range_size(function) > SHORT_FUNCTION_SIZE)
        return false;
    struct code_window window = {0};
    struct instruction next = {0};
    for (; address < function.end; address += next.size) {
        if (!code_decode(target, &window, address, &next) || next.flow == FLOW_RETURN)
            return false;
        const struct effect *to = &next.destination;
        if ((next.flow == FLOW_JUMP || next.flow == FLOW_BRANCH) &&
            (to->kind != EFFECT_SET || to->base != REGISTER_NONE ||
             !range_contains(function, (uint64_t)to->offset)))
            return false;
    }
    return next.flow == FLOW_CALL || next.flow == FLOW_TRAP;
}

/* Only an exception leads into a catch block, though one may follow a call that throws. */
static bool is_named_dead_end(const char *symbol)
{
    static const char *const patterns[] = {"abort",
                                           "__assert_fail",
                                           "__stack_chk_fail",
                                           "_Unwind_Resume",
                                           "__cxa_*throw",
                                           "__cxa_throw_*",
                                           "__cxa_bad_*",
                                           "__cxa_begin_catch",
                                           "_ZSt9terminatev",
                                           "_Z*St*__throw_*",
                                           "_ZSt21__glibcxx_assert_fail*"};
    for (size_t i = 0; symbol && i < COUNT(patterns); i++) {
        if (fnmatch(patterns[i], symbol, 0) == 0)
            return true;
    }
    return false;
}

/* Other code may follow a call that cannot return, with the same frame. */
static bool is_dead_end(struct graph *graph, const struct instruction *call)
{
    static const bool answers[] = {false, true};
    const struct flow_code *code = graph->code;
    const struct effect *callee = &call->destination;
    uint64_t address = (uint64_t)callee->offset;
    const void **known =
        callee->base == REGISTER_NONE ? table_place(&graph->dead_ends, address) : NULL;
    if (known && !*known)
        *known = &answers[is_named_dead_end(callee_find_name(code->module, code->target, callee)) ||
                          (callee->kind == EFFECT_SET && cannot_return(code->target, address))];
    return known && *(const bool *)*known;
}

static void visit(struct graph *graph, struct node *node)
{
    struct instruction instruction;
    if (!code_decode(graph->code->target, &graph->window, node->address, &instruction) ||
        instruction.flow == FLOW_RETURN) {
        add_edge(node, 0);
        return;
    }
    uint64_t end = node->address + instruction.size;
    if (instruction.flow == FLOW_CALL && instruction.destination.base == REGISTER_NONE)
        node->callee = (uint64_t)instruction.destination.offset;
    if (graph->site - node->address < instruction.size) {
        node->distance = 0;
        graph->summary.reaches_site = true;
        return;
    }
    if (instruction.flow == FLOW_CALL && is_dead_end(graph, &instruction))
        return;
    if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_BRANCH)
        add_jump(graph, node, &instruction.destination);
    if (instruction.flow == FLOW_NEXT || instruction.flow == FLOW_BRANCH ||
        (instruction.flow == FLOW_CALL && call_falls_through(graph, end)))
        add_edge(node, find_node(graph, end));
}

static void explore(struct graph *graph, uint64_t address)
{
    find_node(graph, address);
    while (graph->visited < graph->count)
        visit(graph, &graph->nodes[graph->visited++]);
}

/* A switch's table is not read, so any instruction of the function may begin a case. */
static void explore_cases(struct graph *graph, uint64_t address)
{
    const struct walk_target *target = graph->code->target;
    struct range function;
    struct instruction instruction;
    if (!target->accessors->find_function(target->context, address, &function) ||
        function.start == graph->explored_function)
        return;
    graph->explored_function = function.start;
    for (uint64_t at = function.start; at < function.end && graph->count < NODE_LIMIT &&
                                       code_decode(target, &graph->window, at, &instruction);
         at += instruction.size)
        explore(graph, at);
}

/* Successors mostly have higher numbers, so few passes are needed. */
static void propagate(struct graph *graph)
{
    bool changed = true;
    for (unsigned pass = 0; changed && pass < PASS_LIMIT; pass++) {
        changed = false;
        for (struct node *node = graph->nodes + graph->count; --node > graph->nodes;) {
            struct node before = *node;
            for (size_t i = 0; i < node->next_count; i++) {
                const struct node *next = &graph->nodes[node->next[i]];
                node->returns |= next->returns;
                if (next->distance != UNREACHED)
                    node->distance = MIN(node->distance, next->distance + 1);
            }
            changed |= node->returns != before.returns || node->distance != before.distance;
        }
    }
}

/* Returns a step for each node, or NULL if memory ran out. */
static struct flow_step *link_backward(const struct graph *graph)
{
    struct flow_step *steps = ARENA_ARRAY(graph->code->arena, struct flow_step, graph->count);
    for (uint32_t number = 1; steps && number < graph->count; number++) {
        const struct node *node = &graph->nodes[number];
        steps[number].address = node->address;
        for (size_t i = 0; i < node->next_count; i++) {
            struct flow_step *next = &steps[node->next[i]];
            if (next->way_count++ < FLOW_WAY_LIMIT)
                next->previous[next->way_count - 1] = number;
        }
    }
    for (uint32_t number = 1; steps && number < graph->count; number++) {
        if (number == 1 || steps[number].way_count > FLOW_WAY_LIMIT) /* 1 is the entry */
            steps[number].way_count = 0;
    }
    return steps;
}

/* Adds a step at the start, and those that must have come before it. The path lies at the end of a
 * buffer of FLOW_PATH_LIMIT addresses. */
static struct flow_path prepend(struct flow_path path, uint32_t number)
{
    for (;; number = path.steps[number].previous[0]) {
        *--path.addresses = path.steps[number].address;
        path.first = number;
        if (++path.count == FLOW_PATH_LIMIT || path.steps[number].way_count != 1)
            return path;
    }
}

size_t flow_count_ways(const struct flow_path *path)
{
    return path->steps && path->count < FLOW_PATH_LIMIT ? path->steps[path->first].way_count : 0;
}

struct flow_path flow_extend(const struct flow_path *path, size_t way,
                             uint64_t buffer[FLOW_PATH_LIMIT])
{
    struct flow_path longer = *path;
    longer.addresses = memcpy(buffer + FLOW_PATH_LIMIT - path->count, path->addresses,
                              path->count * sizeof *buffer);
    return prepend(longer, path->steps[path->first].previous[way]);
}

/* The one successor that leads to the site, or NULL. */
static const struct node *step_to_site(const struct graph *graph, const struct node *node)
{
    const struct node *first = &graph->nodes[node->next[0]], *second = &graph->nodes[node->next[1]];
    if ((first->distance == UNREACHED) == (second->distance == UNREACHED))
        return NULL;
    return first->distance != UNREACHED ? first : second;
}

/* The path through `node` and then `next`, which is NULL if `node` is the site. It begins where
 * ways join. */
static struct flow_path trace_path(const struct graph *graph, const struct node *node,
                                   const struct node *next)
{
    size_t after = next ? (size_t)next->distance + 1 : 0, start = FLOW_PATH_LIMIT - after;
    uint64_t *addresses = ARENA_ARRAY(graph->code->arena, uint64_t, FLOW_PATH_LIMIT);
    if (!addresses || !graph->steps || after >= FLOW_PATH_LIMIT)
        return (struct flow_path){0};
    for (size_t i = start; i < FLOW_PATH_LIMIT; i++, next = step_to_site(graph, next)) {
        if (!next)
            return (struct flow_path){0};
        addresses[i] = next->address;
    }
    return prepend((struct flow_path){addresses + start, after, graph->steps},
                   (uint32_t)(node - graph->nodes));
}

static int compare_distances(const void *a, const void *b)
{
    const struct flow_decision *first = a, *second = b;
    int order = SORT_ORDER(first->distance, second->distance);
    return order ? order : SORT_ORDER(first->branch, second->branch);
}

static void list_twins(const struct graph *graph, const struct node *site,
                       struct flow_summary *summary)
{
    for (const struct node *node = graph->nodes + 1; node < graph->nodes + graph->count; node++) {
        if (node != site && node->callee != 0 && node->callee == site->callee &&
            summary->twin_count < FLOW_TWIN_LIMIT)
            summary->twins[summary->twin_count++] = node->address;
    }
}

static void list_decisions(const struct graph *graph, struct flow_summary *summary)
{
    for (const struct node *node = graph->nodes + 1; node < graph->nodes + graph->count; node++) {
        if (node->distance == 0) {
            summary->approach = trace_path(graph, node, NULL);
            list_twins(graph, node, summary);
        }
        for (size_t i = 0; node->returns && i < node->next_count; i++) {
            const struct node *next = &graph->nodes[node->next[i]];
            if (!next->returns && next->distance != UNREACHED &&
                summary->decision_count < FLOW_DECISION_LIMIT)
                summary->decisions[summary->decision_count++] = (struct flow_decision){
                    node->address, next->address, next->distance, trace_path(graph, node, next)};
        }
    }
    qsort(summary->decisions, summary->decision_count, sizeof *summary->decisions,
          compare_distances);
    if (summary->decision_count == 0 && graph->switch_jump != 0)
        summary->decisions[summary->decision_count++].branch = graph->switch_jump;
}

struct flow_summary flow_follow(const struct flow_code *code, uint64_t entry, uint64_t site)
{
    struct graph graph = {code, site, .nodes = malloc(NODE_LIMIT * sizeof(struct node)), .count = 1,
                          .visited = 1};
    if (!graph.nodes)
        return (struct flow_summary){.returns = true};
    graph.nodes[0] = graph.nodes[1] = (struct node){.distance = UNREACHED, .returns = true};
    explore(&graph, entry);
    if (graph.switch_jump != 0) {
        /* Tail calls and cold parts may put these in different symbols. */
        explore_cases(&graph, graph.switch_jump);
        explore_cases(&graph, entry);
        graph.summary.assumes_site = !graph.summary.reaches_site;
        explore_cases(&graph, site);
    }
    propagate(&graph);
    graph.summary.entry = entry;
    graph.summary.returns = graph.nodes[1].returns;
    graph.summary.has_switch = graph.switch_jump != 0;
    graph.steps = graph.summary.reaches_site ? link_backward(&graph) : NULL;
    list_decisions(&graph, &graph.summary);
    table_release(&graph.numbers);
    table_release(&graph.dead_ends);
    free(graph.nodes);
    return graph.summary;
}

bool flow_find_named_call(const struct flow_code *code, uint64_t return_address,
                          struct effect *callee)
{
    for (const uint8_t *size = code->target->cpu->rules->call_sizes; *size != 0; size++) {
        struct instruction call;
        if (code_decode(code->target, &(struct code_window){0}, return_address - *size, &call) &&
            call.flow == FLOW_CALL && call.size == *size &&
            call.destination.base == REGISTER_NONE &&
            range_contains(code->module->module->range, (uint64_t)call.destination.offset)) {
            *callee = call.destination;
            return true;
        }
    }
    return false;
}

bool flow_runs_into_call(const struct flow_code *code, uint64_t address,
                         const struct effect *callee)
{
    struct code_window window = {0};
    struct instruction next;
    for (unsigned i = 0; i < STRAIGHT_RUN_LIMIT; i++, address += next.size) {
        if (!code_decode(code->target, &window, address, &next) ||
            (next.flow != FLOW_NEXT && next.flow != FLOW_CALL))
            return false;
        if (next.flow == FLOW_CALL && next.destination.base == REGISTER_NONE &&
            next.destination.offset == callee->offset)
            return true;
    }
    return false;
}

bool flow_runs_into_pointer_jump(const struct flow_code *code, uint64_t address)
{
    struct code_window window = {0};
    struct instruction next;
    for (unsigned i = 0;
         i < STRAIGHT_RUN_LIMIT && code_decode(code->target, &window, address, &next);
         i++, address += next.size) {
        if (next.flow != FLOW_NEXT)
            return next.flow == FLOW_JUMP && next.destination.base != REGISTER_NONE;
    }
    return false;
}
