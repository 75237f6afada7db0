# The rings, which all of a process's modules share.
faultline_add_public_library(faultline-return-ring SOURCES owner.c)
target_link_options(faultline-return-ring PRIVATE LINKER:-z,nodelete)
add_library(faultline-return-ring-static STATIC owner.c)

# Linking this instruments a target's functions. The hooks are optimized in a debug build too.
add_library(faultline-return-stack STATIC hooks.c)
target_link_libraries(faultline-return-stack PUBLIC faultline-return-ring)
target_compile_options(faultline-return-stack PRIVATE -O2 -falign-functions=64
    INTERFACE $<$<COMPILE_LANGUAGE:C,CXX>:-finstrument-functions>)

set_target_properties(faultline-return-ring-static PROPERTIES OUTPUT_NAME faultline-return-ring)
set_target_properties(faultline-return-ring-static faultline-return-stack PROPERTIES
    ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")

# The same two archives, for a program that loads no library of Faultline's.
add_library(faultline-return-stack-static INTERFACE)
target_link_libraries(faultline-return-stack-static INTERFACE
    $<TARGET_FILE:$<TARGET_NAME:faultline-return-stack>> faultline-return-ring-static pthread)
target_compile_options(faultline-return-stack-static INTERFACE
    $<$<COMPILE_LANGUAGE:C,CXX>:-finstrument-functions>)
add_dependencies(faultline-return-stack-static faultline-return-stack)
