#include "analysis/grouping/tail_call.h"

#include "analysis/grouping/callee.h"
#include "analysis/grouping/shared_functions.h"
#include "analysis/runtime.h"
#include "base/macros.h"
#include "unwinder/arch/x86_64_layout.h"
#include "unwinder/methods/code.h"

#include <gelf.h>
#include <string.h>

enum { CHAIN_LIMIT = 16, FLOW_BUDGET = 1024 /* functions followed in one search */ };

struct jump_search {
    struct resolver *resolver;
    const struct flow_code *code;
    const struct analysis_frame *inner;
    uint64_t site;                /* where `inner` is */
    struct stored_module library; /* which holds that, once it is needed */
    int budget;
};

/* The last jumps of the program's own by which one callee may have come to the site. */
struct exits {
    uint64_t functions[CHAIN_LIMIT]; /* the callee, and those that it may jump on to */
    size_t function_count;
    uint64_t jumps[FLOW_TAIL_CALL_LIMIT];
    size_t count;
    bool is_incomplete, has_other_ways;
};

/* A function that `may_jump_on` could do so through a pointer or the PLT. */
static bool may_reach_site(struct jump_search *search, const struct flow_code *code, uint64_t entry,
                           bool may_jump_on)
{
    if (--search->budget < 0)
        return true;
    struct flow_summary flow = flow_follow(code, entry, search->site);
    return (flow.reaches_site && !flow.assumes_site) || (may_jump_on && flow.tail_call_count > 0);
}

/* The resolver of an indirect function, such as memcpy, loads the address of each version. Those
 * jump through pointers only to parts of themselves. */
static bool may_resolve_to_site(struct jump_search *search, const struct flow_code *code,
                                struct range resolver)
{
    enum { LEA = 0x8d };
    size_t size, versions = 0;
    const uint8_t *bytes = stored_module_code(code->module, resolver.start, &size);
    if (!bytes || size < range_size(resolver) || code->target->cpu->elf_machine != EM_X86_64)
        return true;
    struct x86_layout layout;
    for (size_t at = 0; at < range_size(resolver); at += layout.size) {
        if (!x86_64_split(bytes + at, size - at, &layout))
            return true;
        uint64_t version = resolver.start + at + layout.size + (uint64_t)layout.displacement;
        if (layout.opcode != LEA || layout.rm != X86_BASE_RIP ||
            !stored_module_code(code->module, version, &(size_t){0}))
            continue;
        if (may_reach_site(search, code, version, false))
            return true;
        versions++;
    }
    return versions == 0;
}

/* Only the module that holds the site is read. A function of any other may jump on to it. */
static bool may_import_reach_site(struct jump_search *search, const char *name)
{
    struct stored_module *library = &search->library;
    if (!library->module && search->inner->module)
        stored_module_open(library, search->resolver->report, search->resolver->symbols,
                           search->inner->module);
    struct flow_code code = {search->code->target, library, search->code->arena};
    bool is_defined = false;
    for (Elf_Scn *section = NULL; library->elf && (section = elf_nextscn(library->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
            continue;
        Elf_Data *symbols = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
            const char *found = elf_strptr(library->elf, header.sh_link, symbol.st_name);
            if (symbol.st_shndx == SHN_UNDEF || !found || strcmp(found, name) != 0)
                continue;
            uint64_t start = library->bias + symbol.st_value;
            if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC
                    ? may_resolve_to_site(search, &code,
                                          (struct range){start, start + symbol.st_size})
                    : may_reach_site(search, &code, start, true))
                return true;
            is_defined = true;
        }
    }
    return !is_defined;
}

static bool holds_site(const struct jump_search *search, uint64_t entry)
{
    const struct walk_target *target = search->code->target;
    struct range function;
    if (target->accessors->find_function(target->context, entry, &function) &&
        range_contains(function, search->site))
        return true;
    /* The site may be in the function's cold part. */
    struct analysis_thread there = shared_functions_at(search->resolver, entry);
    return there.frame_count > 0 && search->inner->function &&
           there.frames[there.frame_count - 1].identity == search->inner->identity;
}

static bool is_library_function(const struct jump_search *search, uint64_t entry)
{
    struct analysis_thread there = shared_functions_at(search->resolver, entry);
    return there.frame_count > 0 && !runtime_is_own_frame(&there.frames[there.frame_count - 1]);
}

static void add_function(struct exits *exits, uint64_t entry)
{
    for (size_t i = 0; i < exits->function_count; i++) {
        if (exits->functions[i] == entry)
            return;
    }
    if (exits->function_count == CHAIN_LIMIT)
        exits->is_incomplete = true;
    else
        exits->functions[exits->function_count++] = entry;
}

static void add_exit(struct exits *exits, uint64_t jump, bool may_be_taken)
{
    if (!may_be_taken)
        exits->has_other_ways = true;
    else if (exits->count == COUNT(exits->jumps))
        exits->is_incomplete = true;
    else
        exits->jumps[exits->count++] = jump;
}

static void examine_jump(struct jump_search *search, struct exits *exits, uint64_t jump)
{
    const struct flow_code *code = search->code;
    struct instruction decoded = {0};
    code_decode(code->target, &(struct code_window){0}, jump, &decoded);
    const struct effect *destination = &decoded.destination;
    uint64_t next = (uint64_t)destination->offset;
    if (destination->kind != EFFECT_SET || destination->base != REGISTER_NONE ||
        flow_is_in_plt(code, next)) {
        const char *name = callee_find_import(code->module, code->target, destination);
        add_exit(exits, jump, !name || may_import_reach_site(search, name));
    } else if (holds_site(search, next)) {
        add_exit(exits, jump, true);
    } else if (is_library_function(search, next)) {
        add_exit(exits, jump, may_reach_site(search, code, next, true));
    } else {
        add_function(exits, next);
    }
}

static struct exits list_exits(struct jump_search *search, uint64_t callee)
{
    struct exits exits = {{callee}, 1};
    for (size_t i = 0; i < exits.function_count && !exits.is_incomplete; i++) {
        struct flow_summary flow = flow_follow(search->code, exits.functions[i], 0);
        exits.has_other_ways |= flow.returns;
        exits.is_incomplete = flow.tail_call_count > FLOW_TAIL_CALL_LIMIT || --search->budget < 0;
        for (size_t k = 0; k < flow.tail_call_count && !exits.is_incomplete; k++)
            examine_jump(search, &exits, flow.tail_calls[k]);
    }
    return exits;
}

/* The first jump, and the one that shares the fewest functions with it. If they have none in
 * common, only the callee is sure to have run. */
static struct tail_call choose_addresses(const struct jump_search *search,
                                         const struct exits *exits)
{
    struct tail_call callee = {{exits->functions[0], search->site}};
    if (exits->is_incomplete || exits->count == 0)
        return callee;
    struct tail_call call = {{exits->jumps[0], exits->jumps[exits->count - 1]},
                             exits->count == 1 && !exits->has_other_ways};
    struct analysis_thread first = shared_functions_at(search->resolver, exits->jumps[0]);
    size_t fewest = first.frame_count;
    for (size_t i = 1; i < exits->count; i++) {
        struct analysis_thread other = shared_functions_at(search->resolver, exits->jumps[i]);
        struct analysis_thread shared = shared_functions_select(first, other);
        if (shared.frame_count == 0 || (!shared.frames->function && exits->count > 2) ||
            frames_find_function(other.frames, other.frame_count, shared.frames) ==
                other.frame_count)
            return callee;
        if (shared.frame_count < fewest) {
            fewest = shared.frame_count;
            call.addresses[1] = exits->jumps[i];
        }
    }
    return call;
}

static bool choose_callee(struct jump_search *search, const uint64_t *callees, size_t count,
                          struct exits *chosen)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        /* The call may have gone straight there. */
        if (callees[i] == search->inner->machine->pc && search->inner->is_data)
            return false;
        if (flow_is_in_plt(search->code, callees[i]) || holds_site(search, callees[i]))
            return false;
        struct exits exits = list_exits(search, callees[i]);
        if (exits.count == 0 && !exits.is_incomplete)
            continue;
        if (found++ > 0)
            return false;
        *chosen = exits;
    }
    return found == 1;
}

bool tail_call_find(struct resolver *resolver, const struct flow_code *code,
                    const uint64_t *callees, size_t count, const struct analysis_frame *inner,
                    struct tail_call *found)
{
    struct jump_search search = {resolver, code, inner, frame_lookup_address(inner->machine),
                                 .budget = FLOW_BUDGET};
    struct exits exits = {0};
    bool is_found = choose_callee(&search, callees, count, &exits);
    if (is_found) {
        *found = choose_addresses(&search, &exits);
        found->callee = exits.functions[0];
    }
    stored_module_close(&search.library);
    return is_found;
}
