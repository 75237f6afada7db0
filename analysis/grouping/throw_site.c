#include "analysis/grouping/throw_site.h"

#include "analysis/grouping/callee.h"
#include "analysis/grouping/shared_functions.h"
#include "base/macros.h"
#include "unwinder/methods/code.h"

#include <endian.h>
#include <gelf.h>
#include <string.h>

enum { LITERAL_LIMIT = 8, THROW_DISTANCE_LIMIT = 48 /* instructions */ };

struct throw_search {
    struct resolver *resolver;
    const struct flow_code *code;
    struct callee thrower;
    uint64_t literals[LITERAL_LIMIT]; /* the addresses of the message's copies */
    size_t literal_count;
    const struct analysis_frame *function; /* that throws it; NULL until one is found */
    uint64_t addresses[2];
    bool is_ambiguous;
};

typedef void section_visitor(struct throw_search *search, uint64_t address, const uint8_t *bytes,
                             size_t size);

/* Visits either the code or the constants. */
static void visit_sections(struct throw_search *search, uint64_t execute_flag,
                           section_visitor *visit)
{
    const struct stored_module *module = search->code->module;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS ||
            (header.sh_flags & (SHF_ALLOC | SHF_WRITE | SHF_EXECINSTR)) !=
                (SHF_ALLOC | execute_flag))
            continue;
        size_t size;
        const uint8_t *bytes =
            stored_module_constants(module, module->bias + header.sh_addr, &size);
        if (bytes)
            visit(search, module->bias + header.sh_addr, bytes, MIN(size, header.sh_size));
    }
}

/* A linker may keep one literal as the end of another. */
static void find_literals(struct throw_search *search, uint64_t address, const uint8_t *bytes,
                          size_t size)
{
    const char *message = search->resolver->report->exception_what;
    for (const uint8_t *at = bytes;
         !search->is_ambiguous &&
         (at = memmem(at, size - (size_t)(at - bytes), message, strlen(message) + 1));
         at++) {
        if (search->literal_count == LITERAL_LIMIT)
            search->is_ambiguous = true;
        else
            search->literals[search->literal_count++] = address + (uint64_t)(at - bytes);
    }
}

/* The throw that the code at an address runs into without a branch, or 0. */
static uint64_t find_throw(const struct throw_search *search, uint64_t address)
{
    const struct walk_target *target = search->code->target;
    struct code_window window = {0};
    struct instruction next;
    for (unsigned i = 0; i < THROW_DISTANCE_LIMIT && code_decode(target, &window, address, &next);
         i++) {
        if (callee_is_called(search->thrower, target, &next))
            return address;
        if (next.flow == FLOW_JUMP && next.destination.kind == EFFECT_SET &&
            next.destination.base == REGISTER_NONE)
            address = (uint64_t)next.destination.offset;
        else if (next.flow == FLOW_NEXT ||
                 (next.flow == FLOW_CALL && !flow_ends_at(search->code, address + next.size)))
            address += next.size;
        else
            break;
    }
    return 0;
}

/* `end` follows an instruction that loads the message. Inlining copies one throw to many places. */
static void examine_load(struct throw_search *search, uint64_t end)
{
    uint64_t call = find_throw(search, end);
    if (call == 0)
        return;
    struct analysis_thread found =
        shared_functions_first_own(shared_functions_find(search->resolver, end - 1, call));
    if (found.frame_count == 0) {
        search->is_ambiguous = true;
        return;
    }
    if (search->function) {
        search->is_ambiguous |=
            !found.frames->function || !frames_have_same_name(search->function, found.frames);
        return;
    }
    search->function = found.frames;
    search->addresses[0] = end - 1;
    search->addresses[1] = call;
}

/* Such an instruction ends in the literal's distance from the next one, or in its address. Clang's
 * movabs has four more bytes of that, which are zero. */
static void find_loads(struct throw_search *search, uint64_t address, const uint8_t *bytes,
                       size_t size)
{
    static const uint8_t zeros[sizeof(uint32_t)];
    for (size_t end = sizeof(uint32_t); end + sizeof zeros <= size && !search->is_ambiguous;
         end++) {
        uint32_t word;
        memcpy(&word, bytes + end - sizeof word, sizeof word);
        uint64_t operand = (uint64_t)(int32_t)le32toh(word), next = address + end;
        for (size_t i = 0; i < search->literal_count; i++) {
            if (search->literals[i] == next + operand)
                examine_load(search, next);
            else if (search->literals[i] == operand)
                examine_load(search, memcmp(bytes + end, zeros, sizeof zeros) == 0
                                         ? next + sizeof zeros
                                         : next);
        }
    }
}

bool throw_site_find(struct resolver *resolver, const struct flow_code *code, uint64_t addresses[2])
{
    const struct report *report = resolver->report;
    if (report->cpu->elf_machine != EM_X86_64 || !report->exception_what[0])
        return false;
    struct throw_search search = {resolver, code, callee_find(code->module, "__cxa_throw")};
    visit_sections(&search, 0, find_literals);
    if (search.literal_count > 0)
        visit_sections(&search, SHF_EXECINSTR, find_loads);
    memcpy(addresses, search.addresses, sizeof search.addresses);
    return search.function && !search.is_ambiguous;
}
