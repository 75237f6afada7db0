# Capstone's header alone: disassembler.c loads the library.
faultline_require(capstone capstone)

# The names of this machine's system calls, as initializers, for reports of those that are denied.
set(header "${CMAKE_CURRENT_BINARY_DIR}/syscall_numbers.c")
file(CONFIGURE OUTPUT "${header}" CONTENT "#include <sys/syscall.h>\n")
execute_process(COMMAND ${CMAKE_C_COMPILER} -dM -E "${header}"
    OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "#define SYS_[a-z0-9_]+" syscalls "${macros}")
list(TRANSFORM syscalls REPLACE "#define SYS_(.*)" "{SYS_\\1, \"\\1\"},\n")
string(CONCAT syscalls ${syscalls})
file(CONFIGURE OUTPUT syscall_names.inc CONTENT "${syscalls}")

faultline_add_part(faultline-analysis SOURCES *.c diagnosis/*.c diagnosis/instruction/*.c
    expression/*.c grouping/*.c variables/*.c walk/*.c
    USES faultline-symbolizer faultline-listing ${CMAKE_DL_LIBS})
target_include_directories(faultline-analysis SYSTEM PRIVATE
    "${CMAKE_CURRENT_BINARY_DIR}" ${capstone_INCLUDE_DIRS})
