# Makes an install run on a system that has only the C library. The other libraries are copied to
# LIBDIR/faultline/, where they are on Faultline's run path and not on the application's.

if(CMAKE_CROSSCOMPILING)
    message(FATAL_ERROR "FAULTLINE_STANDALONE needs a native build")
endif()
set(private_folder "${FAULTLINE_LIBDIR}/faultline")

# Gives targets that are installed in `folder` a run path. It is a DT_RPATH, which unlike a
# DT_RUNPATH also applies to the libraries that those libraries need.
function(faultline_use_private_libraries folder)
    file(RELATIVE_PATH relative "/${folder}" "/${private_folder}")
    foreach(target IN LISTS ARGN)
        set_target_properties(${target} PROPERTIES
            INSTALL_RPATH "$ORIGIN/${relative}" INSTALL_RPATH_USE_LINK_PATH OFF)
        target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
        list(APPEND programs "${folder}/$<TARGET_FILE_NAME:${target}>")
        list(APPEND built "$<TARGET_FILE:${target}>")
    endforeach()
    set(programs "${programs}" PARENT_SCOPE)
    set(built "${built}" PARENT_SCOPE)
endfunction()

set(programs "")
set(built "")
set(loaded "") # with dlopen(), so no program's header names them
if(NOT FAULTLINE_HANDLER_ONLY)
    get_property(helpers GLOBAL PROPERTY FAULTLINE_HELPERS)
    faultline_use_private_libraries("${FAULTLINE_HELPERDIR}" ${helpers})
    faultline_use_private_libraries("${FAULTLINE_BINDIR}" faultline-cli)
    faultline_use_private_libraries("${FAULTLINE_LIBDIR}" faultline-reports faultline-upload)
    find_library(FAULTLINE_CAPSTONE capstone HINTS ${capstone_LIBRARY_DIRS} REQUIRED)
    find_library(FAULTLINE_DEBUGINFOD debuginfod HINTS ${libdw_LIBRARY_DIRS} REQUIRED)
    list(APPEND loaded "${FAULTLINE_CAPSTONE}" "${FAULTLINE_DEBUGINFOD}")
endif()

# The handler binds libunwind itself, and needs none of the libraries that libunwind names.
set(libunwind "")
if(FAULTLINE_HAVE_LIBUNWIND)
    string(REPLACE ":" ";" folders "${FAULTLINE_LIBUNWIND_PATH}")
    get_directory_property(soname DIRECTORY unwinder/libunwind DEFINITION soname)
    find_file(FAULTLINE_LIBUNWIND "${soname}" PATHS ${folders} NO_DEFAULT_PATH REQUIRED)
    set(libunwind "${FAULTLINE_LIBUNWIND}")
endif()

install(CODE "
    include([[${CMAKE_CURRENT_LIST_DIR}/CopyLibraries.cmake]])
    faultline_copy_libraries(FOLDER [[${private_folder}]] OBJDUMP [[${CMAKE_OBJDUMP}]]
        BUILT [[${built}]] INSTALLED [[${programs}]] LOADED [[${loaded}]] ALONE [[${libunwind}]])")
