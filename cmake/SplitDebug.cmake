# faultline_split_debug(<target> [DIRECTORY <folder>] [KEEP])
#
# Each time the target is linked, copies its debug information to
# <folder>/.build-id/xx/rest.debug, for `faultline show --symbols <folder>` and for debuggers, and
# then removes it from the target unless KEEP is given. The default folder is symbols/ in the top
# build folder. Files of earlier builds stay, so that their reports remain readable.

if(NOT CMAKE_SCRIPT_MODE_FILE)
    function(faultline_split_debug target)
        cmake_parse_arguments(PARSE_ARGV 1 arg KEEP DIRECTORY "")
        if(arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
            message(FATAL_ERROR "Usage: faultline_split_debug(<target> [DIRECTORY <folder>] [KEEP])")
        endif()
        get_target_property(type ${target} TYPE)
        if(NOT type MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
            message(FATAL_ERROR "faultline_split_debug: ${target} is not a program or shared library")
        endif()
        if(NOT DEFINED arg_DIRECTORY)
            set(arg_DIRECTORY "${CMAKE_BINARY_DIR}/symbols")
        endif()
        target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C,CXX>:-g>)
        target_link_options(${target} PRIVATE LINKER:--build-id=sha1)
        add_custom_command(TARGET ${target} POST_BUILD VERBATIM
            COMMAND "${CMAKE_COMMAND}" "-DBINARY=$<TARGET_FILE:${target}>"
                "-DDIRECTORY=${arg_DIRECTORY}" "-DKEEP=${arg_KEEP}" "-DOBJCOPY=${CMAKE_OBJCOPY}"
                "-DREADELF=${CMAKE_READELF}" -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}")
    endfunction()
    return()
endif()

set(ENV{LC_ALL} C)
execute_process(COMMAND "${READELF}" --notes "${BINARY}" OUTPUT_VARIABLE notes
    COMMAND_ERROR_IS_FATAL ANY)
if(NOT notes MATCHES "Build ID: ([0-9a-f][0-9a-f])([0-9a-f]+)")
    message(FATAL_ERROR "${BINARY} has no build id")
endif()
set(folder "${DIRECTORY}/.build-id/${CMAKE_MATCH_1}")
file(MAKE_DIRECTORY "${folder}")
execute_process(COMMAND "${OBJCOPY}" --only-keep-debug "${BINARY}" "${folder}/${CMAKE_MATCH_2}.debug"
    COMMAND_ERROR_IS_FATAL ANY)
if(NOT KEEP)
    # The symbol table stays, so that a trace at the crash still has names.
    execute_process(COMMAND "${OBJCOPY}" --strip-debug "${BINARY}" COMMAND_ERROR_IS_FATAL ANY)
endif()
