#include "unwinder/libunwind/self_test.h"

#include "unwinder/rules.h"

#include <string.h>

enum {
    CFA_ADVANCE = 0x40,
    CFA_OFFSET = 0x80,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEFINE = 0x0c,
    CFA_DEFINE_OFFSET = 0x0e,
    PC_RELATIVE_32 = 0x1b,
};

/* The memory of an imaginary process: a module with one function, and a frame of that function. */
struct image {
    uint8_t header_form[4];
    int32_t eh_frame;
    uint32_t entry_count;
    int32_t entry_function, entry_fde;
    struct {
        uint32_t length, id;
        uint8_t rest[12];
    } cie;
    struct {
        uint32_t length, cie_distance;
        int32_t function;
        uint32_t function_size;
        uint8_t rest[16];
    } fde;
    uint8_t code[16];
    uint64_t stack[4];
};

enum { IMAGE_ADDRESS = 0x10000, SAVED_FRAME_POINTER = 0x1111, RETURN_ADDRESS = 0x2222 };
#define OFFSET(member) ((int32_t)offsetof(struct image, member))
#define ADDRESS(member) (IMAGE_ADDRESS + offsetof(struct image, member))

static struct image make_image(const struct cpu *cpu)
{
    const struct cpu_rules *rules = cpu->rules;
    unsigned link = rules->link_register == REGISTER_NONE ? cpu->pc : rules->link_register;
    uint8_t sp = (uint8_t)cpu->registers[cpu->sp].dwarf_number;
    uint8_t fp = (uint8_t)cpu->registers[rules->frame_pointer].dwarf_number;
    uint8_t ra = (uint8_t)cpu->registers[link].dwarf_number;
    struct image image;
    /* clang-format off */
    return (struct image){
        {1, PC_RELATIVE_32, 0x03, 0x3b}, OFFSET(cie) - OFFSET(eh_frame), 1, OFFSET(code), OFFSET(fde),
        /* Version 1, with code and data alignments of 1 and -8. */
        .cie = {sizeof image.cie - 4, 0,
                {1, 'z', 'R', 0, 1, 0x78, ra, 1, PC_RELATIVE_32, CFA_DEFINE, sp, 0}},
        .fde = {sizeof image.fde - 4, OFFSET(fde.cie_distance) - OFFSET(cie),
                OFFSET(code) - OFFSET(fde.function), sizeof image.code,
                {0, CFA_DEFINE_OFFSET, 32, CFA_OFFSET_EXTENDED, ra, 1, CFA_OFFSET | fp, 3,
                 CFA_REMEMBER_STATE, CFA_DEFINE_OFFSET, 16, CFA_ADVANCE | 4,
                 CFA_RESTORE_STATE, CFA_ADVANCE | 4, CFA_DEFINE_OFFSET, 8}},
        .stack = {0, SAVED_FRAME_POINTER, 0, RETURN_ADDRESS},
    };
    /* clang-format on */
}

static bool read_image(void *image, uint64_t address, void *buffer, size_t size)
{
    uint64_t offset = address - IMAGE_ADDRESS;
    if (offset > sizeof(struct image) || size > sizeof(struct image) - offset)
        return false;
    memcpy(buffer, (const char *)image + offset, size);
    return true;
}

static bool steps_correctly(struct query *query)
{
    const struct cpu *cpu = query->target->cpu;
    unsigned frame_pointer = cpu->rules->frame_pointer;
    struct registers callee = {0}, caller = {0};
    registers_set(&callee, cpu->pc, query->address);
    registers_set(&callee, cpu->sp, ADDRESS(stack));
    return query_step(query, &callee, &caller) && query->function.start == ADDRESS(code) &&
           query->function.end == ADDRESS(stack) && caller.value[cpu->pc] == RETURN_ADDRESS &&
           caller.value[cpu->sp] == IMAGE_ADDRESS + sizeof(struct image) &&
           caller.value[frame_pointer] == SAVED_FRAME_POINTER;
}

/* With the wrong layout libunwind reads outside the image, and only gets an error. */
enum self_test_result self_test_run(const struct cpu *cpu, enum table_layout *layout)
{
    static const struct walk_accessors accessors = {read_image};
    struct image image = make_image(cpu);
    struct walk_target target = {cpu, &accessors, &image};
    struct cfi_module module = {{IMAGE_ADDRESS, ADDRESS(stack)}, IMAGE_ADDRESS};
    for (*layout = 0; *layout < TABLE_LAYOUT_COUNT; ++*layout) {
        struct query query = {&target, *layout, module, ADDRESS(code) + 4};
        if (steps_correctly(&query))
            return SELF_TEST_PASSED;
        if (query.was_busy)
            return SELF_TEST_BUSY;
    }
    return SELF_TEST_FAILED;
}
