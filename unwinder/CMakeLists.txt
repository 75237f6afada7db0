faultline_add_part(faultline-unwinder-safe SOURCES *.c arch/*.c USES faultline-base-safe)
faultline_keep_small(epilogue.c prologue.c return_stack.c trace.c troll.c arch/x86_64_match.c)

add_library(faultline-unwinder INTERFACE)
target_link_libraries(faultline-unwinder INTERFACE faultline-unwinder-safe faultline-base)

add_subdirectory(libunwind)
