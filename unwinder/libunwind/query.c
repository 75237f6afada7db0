#include "unwinder/libunwind/query.h"

#include "unwinder/libunwind/library.h"
#include "unwinder/rules.h"

#include <string.h>

enum { READ_LIMIT = 1 << 18 }; /* damaged CFI can loop */

struct query {
    struct live_cfi *cfi;
    struct live_cfi_rule *rule;
    struct live_cfi_module module;
    const struct registers *callee;
    unsigned reads;
    /* What libunwind has asked for since these were cleared. */
    unsigned stack_reads, register_reads;
    uint64_t last_address;
    unsigned last_register;
};

static bool read_bytes(const struct query *query, uint64_t address, void *buffer, size_t size)
{
    const struct walk_target *target = query->cfi->target;
    return target->accessors->read(target->context, address, buffer, size);
}

/* Without a table entry this must not answer UNW_ENOINFO, on which libunwind starts to guess. */
static int find_proc_info(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
                          int need_unwind_info, void *argument)
{
    /* Version 1 with the encodings that every linker writes. */
    static const uint8_t usual_form[4] = {1, 0x1b, 0x03, 0x3b};
    struct query *query = argument;
    struct {
        uint8_t form[4];
        int32_t eh_frame;
        uint32_t entry_count;
    } header;
    uint64_t start = query->module.eh_frame_hdr;
    if (!read_bytes(query, start, &header, sizeof header) ||
        memcmp(header.form, usual_form, sizeof usual_form) != 0 ||
        !range_contains(query->module.range, address))
        return -UNW_EINVAL;

    unw_dyn_info_t table = {
        .start_ip = query->module.range.start,
        .end_ip = query->module.range.end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = start,
                  .table_len = (unw_word_t)header.entry_count * 8 / sizeof(unw_word_t),
                  .table_data = start + sizeof header},
    };
    if (libunwind.search_table(space, address, &table, info, need_unwind_info, argument) < 0)
        return -UNW_EINVAL;
    query->rule->function = (struct range){info->start_ip, info->end_ip};
    return 0;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *argument)
{
    (void)space, (void)info, (void)argument;
}

static int get_dynamic_list(unw_addr_space_t space, unw_word_t *address, void *argument)
{
    (void)space, (void)address, (void)argument;
    return -UNW_ENOINFO;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *argument)
{
    (void)space;
    struct query *query = argument;
    if (!range_contains(query->module.range, address) ||
        address - query->callee->value[query->cfi->target->cpu->sp] <= INT16_MAX) {
        query->stack_reads++;
        query->last_address = address;
    }
    return !write && query->reads++ < READ_LIMIT && read_bytes(query, address, value, sizeof *value)
               ? 0
               : -UNW_EINVAL;
}

static unsigned register_index(const struct cpu *cpu, unw_regnum_t number)
{
    for (unsigned i = 0; i < cpu->register_count; i++)
        if (cpu->registers[i].dwarf_number == number)
            return i;
    return number == UNW_REG_SP ? cpu->sp : cpu->pc;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int write, void *argument)
{
    (void)space;
    struct query *query = argument;
    const struct cpu *cpu = query->cfi->target->cpu;
    unsigned index = register_index(cpu, number);
    query->register_reads++;
    query->last_register = index;
    if (write || !registers_has(query->callee, index))
        return -UNW_EBADREG;
    *value = index == cpu->pc ? query->rule->address : query->callee->value[index];
    return 0;
}

static int access_float(unw_addr_space_t space, unw_regnum_t number, unw_fpreg_t *value, int write,
                        void *argument)
{
    (void)space, (void)number, (void)value, (void)write, (void)argument;
    return -UNW_EBADREG;
}

bool live_cfi_load(void)
{
    libunwind_load(&(unw_accessors_t){.find_proc_info = find_proc_info,
                                      .put_unwind_info = put_unwind_info,
                                      .get_dyn_info_list_addr = get_dynamic_list,
                                      .access_mem = access_memory,
                                      .access_reg = access_register,
                                      .access_fpreg = access_float});
    return libunwind.space != NULL;
}

void live_cfi_note_dying(void)
{
    libunwind.are_signals_blocked = true;
}

static void note_saved(struct query *query, unsigned index, uint64_t cfa)
{
    int64_t offset = (int64_t)(query->last_address - cfa);
    query->rule->is_simple &= offset == (int16_t)offset;
    query->rule->saved |= UINT64_C(1) << index;
    query->rule->saved_at[index] = (int16_t)offset;
}

/* A simple step reads at most the register on which the frame is based, and the return address. */
static void note_frame(struct query *query, uint64_t cfa)
{
    const struct cpu *cpu = query->cfi->target->cpu;
    struct live_cfi_rule *rule = query->rule;
    rule->base = (uint8_t)(query->register_reads > 0 ? query->last_register : cpu->sp);
    int64_t offset = (int64_t)(cfa - query->callee->value[rule->base]);
    rule->cfa_offset = (int32_t)offset;
    rule->is_simple =
        query->register_reads <= 1 && query->stack_reads == 1 && offset == rule->cfa_offset;
    note_saved(query, cpu->pc, cfa);
}

static void recover(struct query *query, unw_cursor_t *cursor, unsigned index,
                    struct registers *caller)
{
    const struct cpu *cpu = query->cfi->target->cpu;
    unw_word_t value;
    query->stack_reads = query->register_reads = 0;
    registers_forget(caller, index);
    if (libunwind.get_reg(cursor, cpu->registers[index].dwarf_number, &value) == 0)
        registers_set(caller, index, value);
    if (query->stack_reads == 1)
        note_saved(query, index, caller->value[cpu->sp]);
    else
        query->rule->is_simple &= query->register_reads == 1 && query->last_register == index;
}

enum step_result query_step(struct live_cfi *cfi, struct live_cfi_rule *rule,
                            const struct walk_frame *callee, struct walk_frame *caller)
{
    const struct cpu *cpu = cfi->target->cpu;
    struct query query = {.cfi = cfi, .rule = rule, .callee = &callee->registers};
    unw_cursor_t cursor;
    if (!libunwind.space || !cfi->find_module(cfi->target->context, rule->address, &query.module) ||
        libunwind.init_remote(&cursor, libunwind.space, &query) != 0)
        return STEP_NONE;

    query.stack_reads = query.register_reads = 0;
    unw_word_t pc, sp;
    if (libunwind.step(&cursor) < 0 || range_size(rule->function) == 0)
        return STEP_NONE;
    struct query stepped = query;
    if (libunwind.get_reg(&cursor, UNW_REG_IP, &pc) != 0 ||
        libunwind.get_reg(&cursor, UNW_REG_SP, &sp) != 0)
        return STEP_NONE;
    rule->is_permanent = query.module.is_permanent;
    /* A zero that was read from the stack is no declared end. */
    rule->is_outermost = pc == 0 && stepped.stack_reads == 0 && stepped.register_reads == 0;
    if (rule->is_outermost)
        return STEP_OUTERMOST;

    note_frame(&stepped, sp);
    registers_set(&caller->registers, cpu->pc, pc);
    registers_set(&caller->registers, cpu->sp, sp);
    for (unsigned i = 0; i < cpu->register_count; i++)
        if (cpu->rules->preserved >> i & 1)
            recover(&query, &cursor, i, &caller->registers);
    return STEP_CALLER;
}
