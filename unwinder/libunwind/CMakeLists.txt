# The library is loaded at run time, so only its headers are needed here. A cross compiler can find
# the host's, which then lack the target's definitions.
include(CheckCSourceCompiles)
check_c_source_compiles("#include <libunwind.h>
    #if !defined __LP64__ || !(__x86_64__ || __AARCH64EL__ || (__powerpc64__ && __LITTLE_ENDIAN__))
    #error dynamic_section.c cannot relocate for this ABI
    #endif
    int main(void) { return sizeof(UNW_OBJ(local_addr_space)) == 0; }" FAULTLINE_HAVE_LIBUNWIND)

set(FAULTLINE_LIBUNWIND_PATH
    "/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}:/usr/lib64:/usr/lib:/usr/local/lib64:/usr/local/lib"
    CACHE STRING "The folders in which the handler looks for libunwind, after LD_LIBRARY_PATH")

if(FAULTLINE_HAVE_LIBUNWIND)
    string(REGEX REPLACE "le$" "" processor "${CMAKE_SYSTEM_PROCESSOR}")
    set(soname "libunwind-${processor}.so.8")
    faultline_add_part(faultline-live-cfi SOURCES dynamic_section.c imports.c library.c live_cfi.c
        private_copy.c query.c self_test.c USES faultline-unwinder-safe ${CMAKE_DL_LIBS})
    target_compile_definitions(faultline-live-cfi PRIVATE
        LIBUNWIND_CPU=cpu_${CMAKE_SYSTEM_PROCESSOR}
        LIBUNWIND_SONAME="${soname}"
        LIBUNWIND_FOLDERS="${FAULTLINE_LIBUNWIND_PATH}")
    faultline_keep_small(dynamic_section.c imports.c library.c private_copy.c query.c self_test.c)
else()
    faultline_add_part(faultline-live-cfi SOURCES absent.c USES faultline-unwinder-safe)
endif()
