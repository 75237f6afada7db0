/* Faults that are particular to 32-bit ARM, in either instruction set. */
#include "tests/programs/scenario.h"

#ifdef __arm__

#define WILD 0x1414141

SCENARIO(wild_return)
{
    __asm__ volatile("push {%0}; pop {pc}" ::"r"(WILD));
}

SCENARIO(wild_call)
{
    ((void (*)(void))(uintptr_t)(WILD + zero))();
    zero = 0;
}

SCENARIO(null_far)
{
    __asm__ volatile("mov ip, %0; str r0, [ip, %1, lsl #2]" ::"r"(null_pointer), "r"(100000)
                     : "ip");
}

SCENARIO(null_pair)
{
    __asm__ volatile("ldrd r0, r1, [%0, #24]" ::"r"(null_pointer) : "r0", "r1");
}

SCENARIO(wild_list)
{
    __asm__ volatile("stmdb %0, {r0, r1, r2}" ::"r"(WILD - 1));
}

SCENARIO(builtin_trap)
{
    __builtin_trap();
}

SCENARIO(divide)
{
    zero = (zero + 7) / zero;
}

#endif
