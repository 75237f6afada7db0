#include "analysis/variables/disassembler.h"

#include "base/macros.h"
#include "base/text.h"

#include <dlfcn.h>
#include <elf.h>

static const struct architecture {
    uint16_t elf_machine;
    cs_arch arch;
    cs_mode mode;
    uint8_t fixed_size;
} architectures[] = {
    {EM_X86_64, CS_ARCH_X86, CS_MODE_64, 0},
    {EM_386, CS_ARCH_X86, CS_MODE_32, 0},
    {EM_AARCH64, CS_ARCH_ARM64, 0, 4},
    {EM_ARM, CS_ARCH_ARM, CS_MODE_ARM, 0},
    {EM_PPC, CS_ARCH_PPC, CS_MODE_32, 4},
    {EM_PPC64, CS_ARCH_PPC, CS_MODE_64, 4},
#if CS_API_MAJOR >= 5
    {EM_RISCV, CS_ARCH_RISCV, CS_MODE_RISCV64 | CS_MODE_RISCVC, 0},
#endif
};

static const struct architecture *find_architecture(const struct cpu *cpu)
{
    for (size_t i = 0; i < COUNT(architectures); i++) {
        if (architectures[i].elf_machine == cpu->elf_machine)
            return &architectures[i];
    }
    return NULL;
}

const char *disassembler_open(struct disassembler *disassembler, const struct cpu *cpu)
{
    const char *unknown_cpu = "Capstone does not know this CPU";
    const struct architecture *architecture = find_architecture(cpu);
    if (!architecture)
        return unknown_cpu;
    char soname[32];
    text_print(soname, sizeof soname, "libcapstone.so.%d", CS_API_MAJOR);
    void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return "Capstone is not installed";
    __typeof__(cs_open) *open_handle = dlsym(library, "cs_open");
    *disassembler = (struct disassembler){
        .mode_bit = cpu->mode_bit,
        .fixed_size = architecture->fixed_size,
        .disassemble = dlsym(library, "cs_disasm"),
        .free = dlsym(library, "cs_free"),
        .close = dlsym(library, "cs_close"),
    };
    cs_mode mode = architecture->mode | (cpu->big_endian ? CS_MODE_BIG_ENDIAN : 0);
    if (open_handle(architecture->arch, mode, &disassembler->handles[0]) == CS_ERR_OK &&
        (!cpu->mode_bit ||
         open_handle(architecture->arch, CS_MODE_THUMB, &disassembler->handles[1]) == CS_ERR_OK))
        return NULL;
    disassembler_close(disassembler);
    return unknown_cpu;
}

void disassembler_close(struct disassembler *disassembler)
{
    for (size_t i = 0; i < COUNT(disassembler->handles); i++)
        if (disassembler->handles[i])
            disassembler->close(&disassembler->handles[i]);
}

bool disassembler_decode(const struct disassembler *disassembler, const uint8_t *bytes, size_t size,
                         uint64_t address, cs_insn *instruction)
{
    cs_insn *decoded;
    uint64_t mode = address & disassembler->mode_bit;
    if (!disassembler->disassemble(disassembler->handles[mode], bytes, size, address - mode, 1,
                                   &decoded))
        return false;
    *instruction = *decoded;
    disassembler->free(decoded, 1);
    return true;
}
