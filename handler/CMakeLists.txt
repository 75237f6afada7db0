# Each file in arch/ is for one CPU. The compiler is asked, because a flag such as -m32 changes it.
include(CheckCSourceCompiles)
function(choose_cpu name condition)
    if(NOT FAULTLINE_CPU)
        set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
        set(CMAKE_REQUIRED_QUIET ON)
        unset(targets_cpu CACHE)
        check_c_source_compiles("#if !(${condition})\n#error\n#endif" targets_cpu)
        if(targets_cpu)
            set(FAULTLINE_CPU ${name} PARENT_SCOPE)
        endif()
    endif()
endfunction()
choose_cpu(x86_64 "__x86_64__ && __LP64__")
choose_cpu(aarch64 "__AARCH64EL__ && __LP64__")
choose_cpu(arm "__ARMEL__ && __ARM_EABI__ && __ARM_ARCH >= 6")
choose_cpu(powerpc "__powerpc64__ || (__powerpc__ && __BIG_ENDIAN__)")
choose_cpu(riscv64 "__riscv_xlen == 64")
if(NOT FAULTLINE_CPU)
    message(FATAL_ERROR "Faultline's handler does not support the CPU that this compiler and its "
        "flags build for. It supports x86-64, AArch64, ARMv6 and later, PowerPC and RISC-V 64.")
endif()

# What may run during a crash.
faultline_add_part(faultline-handler-safe
    SOURCES arch/${FAULTLINE_CPU}.c capture/*.c walk/*.c context/*.c
            message/fatal_message.c message/glib.c message/log_line.c message/search.c
            launch/helpers.c launch/helper_path.c launch/memory_files.c
            launch/spawn.c launch/stderr.c launch/upload.c signals/*.c
            threads/alternate_stack.c threads/task.c threads/thread_state.c threads/threads.c
    USES faultline-store-safe faultline-live-cfi)
set(helpers "/${FAULTLINE_HELPERDIR}")
file(RELATIVE_PATH from_library "/${FAULTLINE_LIBDIR}" "${helpers}")
file(RELATIVE_PATH from_header "/${FAULTLINE_INCLUDEDIR}/faultline" "${helpers}")
set_property(SOURCE launch/helper_path.c PROPERTY COMPILE_DEFINITIONS
    HELPERS_AT_PREFIX="${CMAKE_INSTALL_PREFIX}${helpers}/"
    HELPERS_FROM_LIBRARY="${from_library}/" HELPERS_FROM_HEADER="${from_header}/")

faultline_add_part(faultline-handler
    SOURCES api/appimage.c
            api/fork.c api/init.c api/live_report.c api/settings.c api/watchdog.c
            emulator.c message/qt.c string_functions.c threads/thread_start.c
    USES faultline-handler-safe faultline-store-root ${CMAKE_DL_LIBS} pthread)

# This code runs once, so its time goes in page faults: smaller is faster.
foreach(part handler handler-safe)
    target_compile_options(faultline-${part} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Os>)
endforeach()
set_property(SOURCE context/journal.c interpose/abort.c threads/thread_start.c walk/backtrace.c
    walk/loaded_modules.c walk/stack_cache.c
    PROPERTY COMPILE_OPTIONS -O2)

set_property(SOURCE string_functions.c PROPERTY COMPILE_OPTIONS -O2 -fno-builtin -fno-sanitize=all)
# Only the shared libraries can stand in front of the C library.
file(GLOB wrapper_sources CONFIGURE_DEPENDS interpose/*.c)
# On other CPUs, a walk without CFI loses the caller behind these wrappers' tail calls.
if(NOT FAULTLINE_CPU MATCHES "^(x86_64|aarch64)$")
    list(FILTER wrapper_sources EXCLUDE REGEX /abort.c$)
endif()
add_library(faultline-wrappers OBJECT ${wrapper_sources})
target_compile_options(faultline-wrappers PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Os>)
set(wrappers $<TARGET_OBJECTS:faultline-wrappers>)

set(objects $<TARGET_OBJECTS:faultline-handler> $<TARGET_OBJECTS:faultline-handler-safe>)
faultline_add_public_library(faultline
    SOURCES ${wrappers} ${objects} USES faultline-handler)
# It holds the whole handler, so that a preloaded program loads one library and not two.
faultline_add_public_library(faultline-preload
    SOURCES api/preload.c message/sanitizer.c ${wrappers} ${objects} USES faultline-handler)
target_compile_options(faultline-preload PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Os>)
foreach(library faultline faultline-preload)
    # No crash may wait for lazy binding, and no dlclose() may pull the handler away.
    target_link_options(${library} PRIVATE LINKER:-z,now LINKER:-z,relro
        LINKER:-z,nodelete LINKER:-z,defs)
    # Fewer mappings and fewer touched pages make the application start sooner.
    target_link_options(${library} PRIVATE LINKER:-z,noseparate-code LINKER:--sort-section=name)
endforeach()

set(shared_parts store-root store-safe live-cfi report-safe unwinder-safe base-safe)
# In a static link, the PLT would need the lazy binder and a table that a crash can overwrite.
# PowerPC has no other way to call.
if(NOT FAULTLINE_CPU STREQUAL powerpc)
    foreach(part handler handler-safe ${shared_parts})
        target_compile_options(faultline-${part} PRIVATE -fno-plt)
    endforeach()
endif()

# A static twin is one object whose inner names are local, so that none can clash with the
# application's. Further arguments are more objects for it.
function(add_static_twin name directory)
    set(archives "")
    foreach(part ${shared_parts})
        list(APPEND archives $<TARGET_FILE:faultline-${part}>)
    endforeach()
    separate_arguments(c_flags NATIVE_COMMAND "${CMAKE_C_FLAGS}")
    add_custom_command(OUTPUT ${name}.o
        COMMAND ${CMAKE_C_COMPILER} ${c_flags} -fno-sanitize=all -r -nostdlib -o ${name}.o
                ${objects} ${ARGN} ${archives}
        COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${name}.o
        DEPENDS faultline-handler faultline-handler-safe ${ARGN} ${archives}
        COMMAND_EXPAND_LISTS VERBATIM)
    add_library(${name} STATIC ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
    set_target_properties(${name} PROPERTIES
        OUTPUT_NAME faultline LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY "${directory}")
    target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
    target_link_libraries(${name} INTERFACE ${CMAKE_DL_LIBS} pthread)
endfunction()

# The build tree's twin knows that tree's path, which the one that is installed must not.
add_library(faultline-build-tree OBJECT launch/build_tree.c)
target_compile_definitions(faultline-build-tree PRIVATE
    HELPERS_IN_BUILD_TREE="${PROJECT_BINARY_DIR}/${FAULTLINE_HELPERDIR}/")
add_static_twin(faultline-static "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}"
    $<TARGET_OBJECTS:faultline-build-tree>)
add_dependencies(faultline-static faultline-build-tree)
if(FAULTLINE_INSTALL AND NOT FAULTLINE_INSTALL STREQUAL "RUNTIME")
    add_static_twin(faultline-static-installed "${CMAKE_CURRENT_BINARY_DIR}")
    target_compile_definitions(faultline-static-installed INTERFACE FAULTLINE_EMBED_PREFIX)
endif()
