add_subdirectory(symbols)
add_subdirectory(walk)
add_subdirectory(inspect)

faultline_require(jansson jansson)

# The names of this machine's system calls, as initializers, for reports of those that are denied.
set(header "${CMAKE_CURRENT_BINARY_DIR}/syscall_numbers.c")
file(CONFIGURE OUTPUT "${header}" CONTENT "#include <sys/syscall.h>\n")
execute_process(COMMAND ${CMAKE_C_COMPILER} -dM -E "${header}"
    OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "#define SYS_[a-z0-9_]+" syscalls "${macros}")
list(TRANSFORM syscalls REPLACE "#define SYS_(.*)" "{SYS_\\1, \"\\1\"},\n")
string(CONCAT syscalls ${syscalls})
file(CONFIGURE OUTPUT syscall_names.inc CONTENT "${syscalls}")

faultline_add_part(faultline-symbolizer SOURCES *.c diagnosis/*.c inventory/*.c view/*.c
    USES faultline-inspect faultline-walk faultline-symbols faultline-report PkgConfig::jansson)
target_include_directories(faultline-symbolizer SYSTEM PRIVATE
    "${CMAKE_CURRENT_BINARY_DIR}" ${capstone_INCLUDE_DIRS})

faultline_add_public_library(faultline-reports SOURCES reader/list.c reader/report.c
    USES faultline-symbolizer)
