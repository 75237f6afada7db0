file(GLOB sources CONFIGURE_DEPENDS *.c)
faultline_add_public_library(faultline-heap-guard-library
    SOURCES ${sources} USES ${CMAKE_DL_LIBS} pthread)
# Whatever the kind of build, a wrapper must end in a jump, so that the function behind it sees the
# program as its caller. A sanitizer's code cannot run as early as the first malloc().
target_compile_options(faultline-heap-guard-library PRIVATE -O2 -fno-sanitize=all -fexceptions
    -falign-functions=64 -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-realloc -fno-builtin-free)
target_link_options(faultline-heap-guard-library PRIVATE
    LINKER:-z,now LINKER:-z,relro LINKER:-z,nodelete)
set_target_properties(faultline-heap-guard-library PROPERTIES OUTPUT_NAME faultline-heap-guard)

# A program need not allocate anything itself, and then the linker would drop the library.
add_library(faultline-heap-guard INTERFACE)
target_link_libraries(faultline-heap-guard INTERFACE
    -Wl,--push-state,--no-as-needed faultline-heap-guard-library -Wl,--pop-state)
