# The library is loaded at run time, so only its headers are needed here. A cross compiler can find
# the host's, which then lack the target's definitions.
include(CheckCSourceCompiles)
check_c_source_compiles("#include <libunwind.h>
    int main(void) { return sizeof(UNW_OBJ(local_addr_space)) == 0; }" FAULTLINE_HAVE_LIBUNWIND)

if(FAULTLINE_HAVE_LIBUNWIND)
    string(REGEX REPLACE "le$" "" processor "${CMAKE_SYSTEM_PROCESSOR}")
    faultline_add_part(faultline-live-cfi SOURCES library.c live_cfi.c query.c
        USES faultline-unwinder-safe ${CMAKE_DL_LIBS})
    target_compile_definitions(faultline-live-cfi PRIVATE
        LIBUNWIND_SONAME="libunwind-${processor}.so.8")
else()
    faultline_add_part(faultline-live-cfi SOURCES absent.c USES faultline-unwinder-safe)
endif()
