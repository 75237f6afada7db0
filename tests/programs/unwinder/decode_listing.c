/* Decodes lines of "ADDRESS HEXBYTES" for the CPU named, and prints for each its size, flow,
 * destination and effects, such as "4|return|=x30+0|sp=sp+16". */
#include "unwinder/rules.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const struct cpu *cpu;

static const char *name_of(unsigned reg)
{
    return reg == REGISTER_NONE ? "" : reg == REGISTER_UNKNOWN ? "?" : cpu->registers[reg].name;
}

static void print_list(struct effect effect)
{
    printf("|%s[%s%+" PRId64 "]", effect.kind == EFFECT_LOAD_LIST ? "load" : "store",
           name_of(effect.base), effect.offset);
    for (unsigned i = 0; i < 16; i++)
        if (effect.list >> i & 1)
            printf(",%s", name_of(i));
}

static void print_effect(struct effect effect)
{
    const char *reg = name_of(effect.reg), *base = name_of(effect.base);
    if (effect.kind == EFFECT_SET)
        printf("|%s=%s%+" PRId64, reg, base, effect.offset);
    else if (effect.kind == EFFECT_LOAD)
        printf("|%s=[%s%+" PRId64 "]", reg, base, effect.offset);
    else if (effect.kind == EFFECT_STORE)
        printf("|[%s%+" PRId64 "]=%s", base, effect.offset, reg);
    else if (effect.kind >= EFFECT_LOAD_LIST)
        print_list(effect);
    else
        printf("|%s=%s%c%s", reg, base, effect.kind == EFFECT_ADD ? '+' : '-',
               name_of((unsigned)effect.offset));
}

static void print_instruction(const struct instruction *instruction)
{
    static const char *const flows[] = {
        [FLOW_NEXT] = "next",     [FLOW_BRANCH] = "branch", [FLOW_JUMP] = "jump",
        [FLOW_CALL] = "call",     [FLOW_RETURN] = "return", [FLOW_TRAP] = "trap",
        [FLOW_SWITCH] = "switch",
    };
    printf("%u|%s", instruction->size, flows[instruction->flow]);
    if (instruction->flow != FLOW_NEXT && instruction->flow != FLOW_TRAP)
        print_effect(instruction->destination);
    for (unsigned i = 0; i < instruction->effect_count; i++)
        print_effect(instruction->effects[i]);
    putchar('\n');
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && cpu_list[i] && !cpu; i++)
        if (strcmp(cpu_list[i]->name, argv[1]) == 0)
            cpu = cpu_list[i];
    if (!cpu)
        return 2;
    uint64_t address;
    char hex[9];
    while (scanf("%" SCNx64 " %8s", &address, hex) == 2) {
        uint8_t bytes[4];
        int size = sscanf(hex, "%2hhx%2hhx%2hhx%2hhx", bytes, bytes + 1, bytes + 2, bytes + 3);
        struct instruction instruction = {0};
        if (!cpu->rules->decode(cpu, bytes, (size_t)size, address, &instruction))
            return 1;
        print_instruction(&instruction);
    }
    return 0;
}
