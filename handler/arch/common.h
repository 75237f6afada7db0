/* What the files of this folder share. */
#ifndef FAULTLINE_HANDLER_ARCH_COMMON_H
#define FAULTLINE_HANDLER_ARCH_COMMON_H

#include "handler/arch/native.h"

/* What a function's name labels. An ABI with descriptors defines its own. */
#ifndef FUNCTION_LABEL
#define FUNCTION_LABEL(name) #name ":\n"
#endif

#ifndef FUNCTION_ENTRY
#define FUNCTION_ENTRY ""
#endif

/* Defines a hidden function in assembly. */
#define FUNCTION(name, body)                                                                       \
    __asm__(".pushsection .text\n.balign 4\n.globl " #name "\n.hidden " #name "\n.type " #name     \
            ", %function\n" FUNCTION_LABEL(name) ".L" #name                                        \
                                                 ":\n.cfi_startproc\n" FUNCTION_ENTRY body         \
                                                 ".cfi_endproc\n.size " #name ", . - .L" #name     \
                                                 "\n.popsection")

/* For a CPU whose signal context keeps the registers as its cores do. */
static inline void read_core_layout(const void *saved, struct registers *registers)
{
    const unsigned long *words = saved;
    registers->known = 0;
    for (unsigned i = 0; i < native_cpu->register_count; i++)
        registers_set(registers, i, words[native_cpu->registers[i].core_slot]);
}

#endif
