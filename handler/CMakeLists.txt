# Each file in arch/ is named after the processor, as CMAKE_SYSTEM_PROCESSOR has it.
if(NOT DEFINED FAULTLINE_CPU)
    set(FAULTLINE_CPU ${CMAKE_SYSTEM_PROCESSOR})
endif()
if(NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/arch/${FAULTLINE_CPU}.c")
    message(FATAL_ERROR "Faultline's handler does not support the processor ${FAULTLINE_CPU}")
endif()

# What may run during a crash.
faultline_add_part(faultline-handler-safe
    SOURCES abort_message.c alternate_stack.c arch/${FAULTLINE_CPU}.c attachments.c capture.c
            code_names.c crash.c dying.c earlier.c elf_symbols.c exception.c fault.c guard.c
            handover.c helper_path.c image.c journal.c live_walk.c modules.c plain_trace.c
            private_signal.c process.c run_file*.c save.c signals.c spawn.c stacks.c table.c task.c
            threads.c turn.c
    USES faultline-report-safe faultline-live-cfi)
target_compile_definitions(faultline-handler-safe PRIVATE FAULTLINE_PREFIX="${CMAKE_INSTALL_PREFIX}")

faultline_add_part(faultline-handler
    SOURCES init.c live_report.c settings.c thread_start.c watchdog.c
    USES faultline-handler-safe faultline-store-root ${CMAKE_DL_LIBS} pthread)

set(objects $<TARGET_OBJECTS:faultline-handler> $<TARGET_OBJECTS:faultline-handler-safe>)
faultline_add_public_library(faultline SOURCES ${objects} USES faultline-handler)
# It holds the whole handler, so that a preloaded program loads one library and not two.
faultline_add_public_library(faultline-preload SOURCES preload.c ${objects} USES faultline-handler)
foreach(library faultline faultline-preload)
    # No crash may wait for lazy binding, and no dlclose() may pull the handler away.
    target_link_options(${library} PRIVATE LINKER:-z,now LINKER:-z,nodelete LINKER:-z,defs)
endforeach()

# The static twin is one object whose inner names are local, so that none can clash with the
# application's.
set(archives "")
foreach(part store-root live-cfi report-safe unwinder-safe base-safe)
    list(APPEND archives $<TARGET_FILE:faultline-${part}>)
endforeach()
separate_arguments(c_flags NATIVE_COMMAND "${CMAKE_C_FLAGS}")
add_custom_command(OUTPUT faultline.o
    COMMAND ${CMAKE_C_COMPILER} ${c_flags} -fno-sanitize=all -r -nostdlib -o faultline.o ${objects}
            ${archives}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden faultline.o
    DEPENDS faultline-handler faultline-handler-safe ${archives}
    COMMAND_EXPAND_LISTS VERBATIM)
add_library(faultline-static STATIC ${CMAKE_CURRENT_BINARY_DIR}/faultline.o)
set_target_properties(faultline-static PROPERTIES
    OUTPUT_NAME faultline LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_include_directories(faultline-static INTERFACE
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_libraries(faultline-static INTERFACE ${CMAKE_DL_LIBS} pthread)
