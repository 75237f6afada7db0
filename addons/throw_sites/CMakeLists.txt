# Optimized in a debug build too, for the tail calls. Exceptions may pass through these frames.
add_compile_options(-O2 -fexceptions -fno-sanitize=all)

faultline_add_public_library(faultline-throw-sites-library
    SOURCES interpose.c private_runtime.c sites.c USES ${CMAKE_DL_LIBS} pthread)
# Every live exception holds a pointer to its code.
target_link_options(faultline-throw-sites-library PRIVATE LINKER:-z,now LINKER:-z,nodelete)

# A program need not throw anything itself, and then the linker would drop the library.
add_library(faultline-throw-sites INTERFACE)
target_link_libraries(faultline-throw-sites INTERFACE
    -Wl,--push-state,--no-as-needed faultline-throw-sites-library -Wl,--pop-state)

set(FAULTLINE_THROW_SITES_WRAP
    -Wl,--wrap=__cxa_throw,--wrap=__cxa_init_primary_exception,--undefined=__wrap___cxa_throw
    CACHE INTERNAL "")
add_library(faultline-throw-sites-static STATIC sites.c wrap.c)
target_link_options(faultline-throw-sites-static INTERFACE ${FAULTLINE_THROW_SITES_WRAP})
target_link_libraries(faultline-throw-sites-static INTERFACE pthread)

set_target_properties(faultline-throw-sites-library PROPERTIES OUTPUT_NAME faultline-throw-sites)
set_target_properties(faultline-throw-sites-static PROPERTIES
    ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
