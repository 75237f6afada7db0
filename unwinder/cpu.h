/* What Faultline knows about a CPU. Each one is described by one file in arch/, on every host. */
#ifndef FAULTLINE_UNWINDER_CPU_H
#define FAULTLINE_UNWINDER_CPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { REGISTER_LIMIT = 40 };

/* Values are indexed like cpu->registers. */
struct registers {
    uint64_t known; /* bit N is set when value[N] is */
    uint64_t value[REGISTER_LIMIT];
};

static inline bool registers_has(const struct registers *registers, unsigned index)
{
    return index < REGISTER_LIMIT && (registers->known >> index & 1);
}

static inline void registers_set(struct registers *registers, unsigned index, uint64_t value)
{
    registers->value[index] = value;
    registers->known |= UINT64_C(1) << index;
}

static inline void registers_forget(struct registers *registers, unsigned index)
{
    registers->known &= ~(UINT64_C(1) << index);
}

struct cpu_register {
    const char *name;
    int16_t dwarf_number;     /* -1 if it has none */
    int16_t core_slot;        /* its word in NT_PRSTATUS's pr_reg; -1 if it has none */
    uint16_t minidump_offset; /* in the context record */
    uint8_t minidump_size;    /* 0 if the record has no place for it */
};

/* How a minidump names the CPU and lays out a thread's context record. */
struct cpu_minidump_layout {
    uint16_t architecture;
    uint16_t context_size;
    uint16_t flags_offset;
    uint8_t flags_size;
    uint64_t flags; /* the CPU's flag and those of the control and integer registers */
};

struct cpu {
    const char *name;
    uint16_t elf_machine;
    uint8_t word_size;
    bool big_endian;
    uint8_t mode_bit;  /* of a pointer to code: it selects ARM's Thumb instructions. Mostly 0 */
    uint16_t red_zone; /* bytes below sp that a function may use */

    const struct cpu_register *registers;
    uint8_t register_count;
    uint8_t pc, sp;               /* indexes of registers */
    uint8_t syscall_arguments[3]; /* likewise: those that hold a system call's first arguments */
    struct cpu_minidump_layout minidump;

    const struct cpu_rules *rules; /* for the walker */
};

/* Where the instruction is that a function pointer or a return address leads to. */
static inline uint64_t cpu_code_address(const struct cpu *cpu, uint64_t pointer)
{
    return pointer & ~(uint64_t)cpu->mode_bit;
}

/* The mode bit that belongs to an interrupted pc. ARM keeps it in its status register. */
static inline uint64_t cpu_current_mode(const struct cpu *cpu, const struct registers *registers)
{
    enum { STATUS = 16, THUMB_SHIFT = 5 };
    return registers_has(registers, STATUS)
               ? registers->value[STATUS] >> THUMB_SHIFT & cpu->mode_bit
               : 0;
}

/* Every CPU, ending in NULL. The handler refers to its own CPU alone, and so links no other. */
extern const struct cpu *const cpu_list[];

/* Its registers are indexed by DWARF number: rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15,
 * rip, and then eflags. */
extern const struct cpu cpu_x86_64;

/* The general registers of these are indexed by their number, and the special ones follow. On
 * RISC-V and Itanium the pc takes the place of the zero register. */
extern const struct cpu cpu_aarch64, cpu_arm, cpu_ppc, cpu_ppc64, cpu_ppc64le, cpu_riscv64,
    cpu_ia64;
/* The same CPU, with the context record that Breakpad still writes for it. */
extern const struct cpu cpu_aarch64_breakpad;

#endif
