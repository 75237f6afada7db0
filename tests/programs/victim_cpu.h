/* The parts of victim.c that differ between CPUs:
 *
 *   ILLEGAL, BREAKPOINT  instructions that raise SIGILL and SIGTRAP
 *   BAD_SP               instructions that spoil sp and then store through it
 *   BARE_BODY            calls its argument with no CFI and no frame pointer, over an uninitialised
 *                        frame; it can run at any address
 *   RETURN_SLOT(frame)   where a function with a frame pointer keeps its return address
 */
#ifndef FAULTLINE_TESTS_VICTIM_CPU_H
#define FAULTLINE_TESTS_VICTIM_CPU_H

#if defined(__x86_64__)
#define ILLEGAL "ud2"
#define BREAKPOINT "int3; nop"
#define BAD_SP "mov $16, %%rsp; push %%rax"
#define BARE_BODY                                                                                  \
    "push %rbp\n xor %ebp, %ebp\n sub $512, %rsp\n call *%rdi\n add $512, %rsp\n pop %rbp\n ret\n"
#define RETURN_SLOT(frame) ((volatile uintptr_t *)(frame) + 1)

#elif defined(__aarch64__)
#define ILLEGAL "udf 0"
#define BREAKPOINT "brk 0"
#define BAD_SP "mov x0, 16; mov sp, x0; str x0, [sp, -16]!"
#define BARE_BODY                                                                                  \
    "stp x30, x29, [sp, -16]!\n mov x29, 0\n sub sp, sp, 512\n blr x0\n add sp, sp, 512\n"         \
    "ldp x30, x29, [sp], 16\n ret\n"
#define RETURN_SLOT(frame) ((volatile uintptr_t *)(frame) + 1)

#elif defined(__arm__)
#ifdef __thumb__
#define ILLEGAL "udf #0xff"
#define BREAKPOINT "udf #1"
#define BARE_MODE ".syntax unified\n.thumb\n"
#define MODE_BIT 1
/* gcc's frame pointer is below the frame's locals, of which `clobber` has none. */
#define RETURN_SLOT(frame) ((volatile uintptr_t *)(frame) + 1)
#else
#define ILLEGAL "udf #0"
#define BREAKPOINT "udf #16"
#define BARE_MODE ".syntax unified\n.arm\n"
#define RETURN_SLOT(frame) ((volatile uintptr_t *)(frame))
#endif
#define BAD_SP "mov r0, #16; mov sp, r0; push {r0}"
#define BARE_BODY                                                                                  \
    "push {r7, r10, r11, lr}\n mov r7, #0\n mov r11, #0\n sub sp, #512\n blx r0\n add sp, #512\n"  \
    "pop {r7, r10, r11, pc}\n"

#elif defined(__riscv)
#define ILLEGAL "unimp"
#define BREAKPOINT "ebreak"
#define BAD_SP "li sp, 16; sd a0, -8(sp)"
#define BARE_BODY                                                                                  \
    "addi sp, sp, -16\n sd ra, 0(sp)\n sd s0, 8(sp)\n li s0, 0\n addi sp, sp, -512\n jalr a0\n"    \
    "addi sp, sp, 512\n ld ra, 0(sp)\n ld s0, 8(sp)\n addi sp, sp, 16\n ret\n"
#define RETURN_SLOT(frame) ((volatile uintptr_t *)(frame)-1)

#elif defined(__powerpc__)
#define ILLEGAL ".long 0"
#define BREAKPOINT "trap"
#define BAD_SP "li 1, 16; stw 0, -8(1)"
#if !defined(__powerpc64__)
#define BARE_BODY                                                                                  \
    "mflr 0\n stw 0, 4(1)\n stwu 1, -512(1)\n mtctr 3\n bctrl\n addi 1, 1, 512\n lwz 0, 4(1)\n"    \
    "mtlr 0\n blr\n"
#define RETURN_SLOT(frame) (*(volatile uintptr_t **)(frame) + 1)
#else
#if _CALL_ELF == 1
#define HAS_DESCRIPTORS
#define BARE_TARGET "ld 12, 0(3)\n"
#else
#define BARE_TARGET "mr 12, 3\n"
#endif
#define BARE_BODY                                                                                  \
    "mflr 0\n std 0, 16(1)\n stdu 1, -512(1)\n" BARE_TARGET "mtctr 12\n bctrl\n addi 1, 1, 512\n"  \
    "ld 0, 16(1)\n mtlr 0\n blr\n"
#define RETURN_SLOT(frame) (*(volatile uintptr_t **)(frame) + 2)
#endif
#endif

/* With descriptors, a function's symbol and a pointer to it are those of a record that begins with
 * the address of its code. */
#ifdef HAS_DESCRIPTORS
#define BARE_SYMBOL                                                                                \
    ".section .opd, \"aw\"\n.balign 8\nbare: .quad .Lbare, .TOC.@tocbase, 0\n.text\n"
#define FUNCTION_AT(code)                                                                          \
    ((void *)(volatile uintptr_t[3]){(uintptr_t)(code), ((uintptr_t *)bare)[1]})
#define CODE_OF(function) (*(const char **)(function))
#else
#ifndef BARE_MODE
#define BARE_MODE ""
#endif
#ifndef MODE_BIT
#define MODE_BIT 0 /* of a pointer to code */
#endif
#define BARE_SYMBOL BARE_MODE "bare:\n"
#define FUNCTION_AT(code) ((void *)((uintptr_t)(code) | MODE_BIT))
#define CODE_OF(function) ((const char *)(function)-MODE_BIT)
#endif

void bare(void (*callee)(void));
extern const char bare_end[];
__asm__(".text\n.balign 4\n.globl bare, bare_end\n.type bare, %function\n" BARE_SYMBOL
        ".Lbare:\n" BARE_BODY "bare_end:\n.size bare, . - .Lbare\n");

#endif
