# NAME_fuzz.c becomes a libFuzzer program under FAULTLINE_FUZZ, and otherwise gets a main() that
# replays files. Either way, a test runs it on its seeds and past findings, in corpus/NAME/.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_library(fuzz-driver INTERFACE)
target_link_libraries(fuzz-driver INTERFACE faultline-collector faultline-uploader
    faultline-commands faultline-handler-safe test-support)
if(FAULTLINE_FUZZ)
    target_link_options(fuzz-driver INTERFACE -fsanitize=fuzzer)
else()
    add_library(fuzz-replay STATIC replay.c)
    target_link_libraries(fuzz-replay PRIVATE faultline-base)
    target_link_libraries(fuzz-driver INTERFACE fuzz-replay)
endif()

file(GLOB targets CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *_fuzz.c)
list(TRANSFORM targets REPLACE "_fuzz.c$" "")
foreach(target IN LISTS targets)
    file(GLOB inputs CONFIGURE_DEPENDS corpus/${target}/*)
    if(NOT inputs)
        message(FATAL_ERROR "tests/fuzz/corpus/${target} needs a seed")
    endif()
    add_executable(fuzz-${target} ${target}_fuzz.c)
    target_link_libraries(fuzz-${target} PRIVATE fuzz-driver)
    add_dependencies(offline-tests fuzz-${target})
    add_test(NAME fuzz-${target} COMMAND fuzz-${target} ${inputs})
    set_tests_properties(fuzz-${target} PROPERTIES LABELS offline TIMEOUT 120)
endforeach()
target_sources(fuzz-message PRIVATE ${PROJECT_SOURCE_DIR}/handler/message/sanitizer.c
    ${PROJECT_SOURCE_DIR}/handler/emulator.c)
