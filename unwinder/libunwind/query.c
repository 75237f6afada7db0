#include "unwinder/libunwind/query.h"

#include "unwinder/libunwind/imports.h"
#include "unwinder/libunwind/library.h"
#include "unwinder/rules.h"

#include <string.h>

enum { READ_LIMIT = 1 << 18 }; /* damaged CFI can loop */

/* The argument of libunwind's callbacks. */
struct session {
    struct query *query;
    const struct registers *callee;
    struct registers *caller;
    enum { STARTING, FINDING_ROW, APPLYING_ROW, DONE } phase;
    unsigned reads;
    struct range function;
    union {
        unw_cursor_t cursor;
        unw_word_t padding[512]; /* the largest cursor of any version */
    };
};

static bool read_bytes(const struct query *query, uint64_t address, void *buffer, size_t size)
{
    return query->target->accessors->read(query->target->context, address, buffer, size);
}

/* Searches the sorted table that follows the header of .eh_frame_hdr. */
static int search_table(struct session *session, uint64_t entries, uint32_t count,
                        unw_proc_info_t *info, int need_unwind_info)
{
    const struct query *query = session->query;
    struct {
        unw_word_t next, previous, start_ip, end_ip, gp;
        int32_t format, pad;
        unw_word_t rest[8];
    } table = {.start_ip = query->module.range.start,
               .end_ip = query->module.range.end,
               .format = UNW_INFO_FORMAT_REMOTE_TABLE};
    unw_dyn_remote_table_info_t remote = {.segbase = query->module.eh_frame_hdr,
                                          .table_len = (unw_word_t)count * 8 / sizeof(unw_word_t),
                                          .table_data = entries};
    memcpy(&table.rest[query->layout == TABLE_WITH_LOAD_OFFSET], &remote, sizeof remote);
    return libunwind.search_table(libunwind.space, query->address, &table, info, need_unwind_info,
                                  session);
}

static int find_proc_info(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
                          int need_unwind_info, void *argument)
{
    (void)space, (void)address;
    /* Version 1 with the encodings that every linker writes. */
    static const uint8_t usual_form[4] = {1, 0x1b, 0x03, 0x3b};
    struct session *session = argument;
    struct {
        uint8_t form[4];
        int32_t eh_frame;
        uint32_t entry_count;
    } header;
    uint64_t start = session->query->module.eh_frame_hdr;
    if (!read_bytes(session->query, start, &header, sizeof header) ||
        memcmp(header.form, usual_form, sizeof usual_form) != 0 ||
        search_table(session, start + sizeof header, header.entry_count, info, need_unwind_info) <
            0)
        return -UNW_ENOINFO;
    session->function = (struct range){info->start_ip, info->end_ip};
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
    struct session *session = argument;
    struct query *query = session->query;
    uint64_t distance = address - query->module.eh_frame_hdr; /* .eh_frame is within 2 GiB */
    query->used_expression |=
        session->phase == APPLYING_ROW && (int64_t)distance == (int32_t)distance;
    return !write && session->reads++ < READ_LIMIT &&
                   read_bytes(query, address, value, sizeof *value)
               ? 0
               : -UNW_EINVAL;
}

/* libunwind numbers registers as DWARF does, but has its own number for the pc on some CPUs. */
static unsigned register_index(const struct session *session, unw_regnum_t number)
{
    const struct cpu *cpu = session->query->target->cpu;
    for (unsigned i = 0; i < cpu->register_count; i++)
        if (cpu->registers[i].dwarf_number == number)
            return i;
    return session->phase == STARTING ? cpu->pc : REGISTER_NONE;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int write, void *argument)
{
    (void)space;
    const struct session *session = argument;
    unsigned index = register_index(session, number);
    struct query *query = session->query;
    query->lacked_register |= !registers_has(session->callee, index);
    if (write || !registers_has(session->callee, index))
        return -UNW_EBADREG;
    *value = index == query->target->cpu->pc ? query->address : session->callee->value[index];
    return 0;
}

static int access_float(unw_addr_space_t space, unw_regnum_t number, unw_fpreg_t *value, int write,
                        void *argument)
{
    (void)space, (void)number, (void)value, (void)write, (void)argument;
    return -UNW_EBADREG;
}

const char *query_prepare(void)
{
    libunwind_load(&(unw_accessors_t){.find_proc_info = find_proc_info,
                                      .put_unwind_info = put_unwind_info,
                                      .get_dyn_info_list_addr = get_dynamic_list,
                                      .access_mem = access_memory,
                                      .access_reg = access_register,
                                      .access_fpreg = access_float});
    return libunwind.problem;
}

static bool recover(struct session *session, unw_regnum_t number, unsigned index)
{
    unw_word_t value;
    bool is_known = libunwind.get_reg(&session->cursor, number, &value) == 0;
    if (is_known)
        registers_set(session->caller, index, value);
    else
        registers_forget(session->caller, index);
    return is_known;
}

/* Called for each row of the function's CFI, until it returns an error. */
static int visit_row(void *argument, void *row, size_t size, unw_word_t start, unw_word_t end)
{
    (void)size;
    struct session *session = argument;
    const struct cpu *cpu = session->query->target->cpu;
    if (!range_contains((struct range){start, end}, session->query->address))
        return 0;
    session->phase = APPLYING_ROW;
    if (libunwind.apply_row(&session->cursor, row) >= 0 && recover(session, UNW_REG_IP, cpu->pc) &&
        recover(session, UNW_REG_SP, cpu->sp)) {
        for (unsigned i = 0; i < cpu->register_count; i++)
            if (cpu->rules->preserved >> i & 1)
                recover(session, cpu->registers[i].dwarf_number, i);
        session->phase = DONE;
    }
    return -UNW_ESTOPUNWIND;
}

static void run_session(void *argument)
{
    struct session *session = argument;
    if (libunwind.init_remote(&session->cursor, libunwind.space, session) != 0)
        return;
    session->phase = FINDING_ROW;
    libunwind.iterate_rows(&session->cursor, visit_row, session);
}

bool query_step(struct query *query, const struct registers *callee, struct registers *caller)
{
    struct session session = {.query = query, .callee = callee, .caller = caller};
    query->used_expression = query->lacked_register = false;
    query->was_busy = range_contains(query->module.range, query->address) &&
                      imports_call(run_session, &session) == CALL_BUSY;
    query->function = session.function;
    return session.phase == DONE;
}
