# The step of a standalone install that runs at install time. Standalone.cmake calls it.

cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

# Sets `result` to every library that the files need, but for the parts of the C library. This asks
# the loader, because file(GET_RUNTIME_DEPENDENCIES) follows a DT_RPATH only one level down.
function(faultline_find_libraries result)
    set(found "")
    foreach(file IN LISTS ARGN)
        execute_process(COMMAND ldd "${file}" OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
        if(listing MATCHES "([^\t]+) => not found")
            message(FATAL_ERROR "${file} needs ${CMAKE_MATCH_1}, which is not installed")
        endif()
        string(REGEX MATCHALL "=> /[^\n]* \\(0x" libraries "${listing}")
        list(TRANSFORM libraries REPLACE "=> (.*) \\(0x" "\\1")
        list(APPEND found ${libraries})
    endforeach()
    list(FILTER found EXCLUDE REGEX
        "/(ld[-.6][^/]*|lib(anl|c|dl|m|mvec|pthread|resolv|rt|util)\\.so[.0-9]*)$")
    list(REMOVE_DUPLICATES found)
    set(${result} "${found}" PARENT_SCOPE)
endfunction()

# Copies a library under its soname, so that the folder needs no links.
function(faultline_copy_library library folder objdump)
    execute_process(COMMAND "${objdump}" -p "${library}" OUTPUT_VARIABLE headers
        COMMAND_ERROR_IS_FATAL ANY)
    cmake_path(GET library FILENAME name)
    if(headers MATCHES "SONAME +([^\n]+)")
        set(name "${CMAKE_MATCH_1}")
    endif()
    file(REAL_PATH "${library}" library)
    file(INSTALL "${library}" DESTINATION "${folder}" RENAME "${name}" TYPE FILE)
    set(CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_MANIFEST_FILES}" PARENT_SCOPE)
endfunction()

# FOLDER and INSTALLED are relative to the prefix. BUILT has the same files in the build tree.
# LOADED libraries are copied with all that they need, and ALONE ones without it.
function(faultline_copy_libraries)
    cmake_parse_arguments(arg "" "FOLDER;OBJDUMP" "BUILT;INSTALLED;LOADED;ALONE" ${ARGN})
    cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE prefix)
    set(originals ${arg_LOADED})
    set(installed "")
    foreach(built name IN ZIP_LISTS arg_BUILT arg_INSTALLED)
        if(EXISTS "$ENV{DESTDIR}${prefix}/${name}")
            list(APPEND originals "${built}")
            list(APPEND installed "$ENV{DESTDIR}${prefix}/${name}")
        endif()
    endforeach()

    faultline_find_libraries(needed ${originals})
    foreach(library IN LISTS needed arg_LOADED arg_ALONE)
        faultline_copy_library("${library}" "${prefix}/${arg_FOLDER}" "${arg_OBJDUMP}")
    endforeach()
    set(CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_MANIFEST_FILES}" PARENT_SCOPE)

    # A library with a DT_RUNPATH of its own ignores ours.
    faultline_find_libraries(outside ${installed})
    list(FILTER outside EXCLUDE REGEX "/faultline/[^/]+$")
    if(outside)
        message(FATAL_ERROR "The standalone install would still load ${outside}")
    endif()
endfunction()

cmake_policy(POP)
