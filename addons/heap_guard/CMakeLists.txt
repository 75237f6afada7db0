file(GLOB sources CONFIGURE_DEPENDS *.c)
faultline_add_public_library(faultline-heap-guard-library
    SOURCES ${sources} USES ${CMAKE_DL_LIBS} pthread)
# Whatever the kind of build, a wrapper must end in a jump, so that the function behind it sees the
# program as its caller. A sanitizer's code cannot run as early as the first malloc().
target_compile_options(faultline-heap-guard-library PRIVATE -O2 -fno-sanitize=all -fexceptions
    -falign-functions=64 -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-realloc -fno-builtin-free
    -fno-builtin-memset)
target_link_options(faultline-heap-guard-library PRIVATE
    LINKER:-z,now LINKER:-z,relro LINKER:-z,nodelete)
set_target_properties(faultline-heap-guard-library PROPERTIES OUTPUT_NAME faultline-heap-guard)

# A program need not allocate anything itself, and then the linker would drop the library.
add_library(faultline-heap-guard INTERFACE)
target_link_libraries(faultline-heap-guard INTERFACE
    -Wl,--push-state,--no-as-needed faultline-heap-guard-library -Wl,--pop-state)
# With a static C++ library, the guard's own operator new throws through this function.
set(FAULTLINE_HEAP_GUARD_KEEP -Wl,--undefined=_ZSt17__throw_bad_allocv CACHE INTERNAL "")
target_link_options(faultline-heap-guard INTERFACE ${FAULTLINE_HEAP_GUARD_KEEP})
