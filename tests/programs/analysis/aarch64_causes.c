/* Faults that are particular to AArch64. */
#include "tests/programs/scenario.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#ifdef __aarch64__

static void mismatch_tag(unsigned long mode)
{
    REQUIRE(prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE | mode, 0, 0, 0) == 0);
    char *memory =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_MTE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *(volatile char *)((uintptr_t)memory | (uintptr_t)3 << 56) = 1;
    usleep(1);
}

SCENARIO(tag_now)
{
    mismatch_tag(PR_MTE_TCF_SYNC);
}

SCENARIO(tag_later)
{
    mismatch_tag(PR_MTE_TCF_ASYNC);
}

static void call_guarded(uint32_t instruction)
{
    uint32_t *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC | PROT_BTI,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    code[0] = instruction;
    code[1] = 0;
    __builtin___clear_cache((char *)code, (char *)(code + 2));
    ((void (*)(void))code)();
    zero = 0;
}

SCENARIO(no_landing_pad)
{
    call_guarded(0xd2800020); /* mov x0, 1 */
}

SCENARIO(undefined_after_landing_pad)
{
    call_guarded(0xd503245f); /* bti c */
}

/* Flips a bit of the signature, which has only three where addresses have 52. */
SCENARIO(forged_return)
{
    __asm__ volatile("adr x30, .\n"
                     "hint 25\n" /* paciasp */
                     "eor x30, x30, 1 << 54\n"
                     "hint 29\n" /* autiasp */
                     "ret" ::
                         : "x30");
}

SCENARIO(wild_return)
{
    __asm__ volatile("mov x30, %0; ret" ::"r"(strtoull(arguments[0], NULL, 0)) : "x30");
}

SCENARIO(null_far)
{
    __asm__ volatile("str wzr, [%0, %w1, sxtw 2]" ::"r"(null_pointer), "r"(100000));
}

SCENARIO(null_member)
{
    __asm__ volatile("ldp x9, x10, [%0, 24]" ::"r"(null_pointer) : "x9", "x10");
}

SCENARIO(wild_read)
{
    __asm__ volatile("ldur x9, [%0, -8]" ::"r"(0x41414141008) : "x9");
}

#endif
