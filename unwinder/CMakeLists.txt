faultline_add_part(faultline-unwinder-safe SOURCES *.c arch/*.c methods/*.c USES faultline-base-safe)
faultline_keep_small(cfi_rule.c methods/epilogue.c methods/prologue.c methods/recursion.c
    methods/return_stack.c
    methods/simulator.c methods/troll.c arch/x86_64_match.c arch/arm_a32.c arch/arm_data.c
    arch/arm_effects.c arch/arm_exidx.c arch/arm_thumb.c)

add_library(faultline-unwinder INTERFACE)
target_link_libraries(faultline-unwinder INTERFACE faultline-unwinder-safe faultline-base)

add_subdirectory(libunwind)
