add_subdirectory(accuracy)

foreach(name timer healthy sleepers)
    add_executable(bench-${name} ${name}.c)
    target_link_libraries(bench-${name} PRIVATE ${CMAKE_DL_LIBS} pthread)
    set_target_properties(bench-${name} PROPERTIES
        OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
endforeach()

add_executable(bench-calls calls.c)
target_link_libraries(bench-calls PRIVATE
    faultline faultline-reports faultline-upload ${CMAKE_DL_LIBS} pthread)
set_target_properties(bench-calls PROPERTIES
    OUTPUT_NAME calls RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_executable(bench-collector-fill collector_fill.c)
target_link_libraries(bench-collector-fill PRIVATE faultline-collector m)
set_target_properties(bench-collector-fill PROPERTIES
    OUTPUT_NAME collector_fill RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_library(bench-backtrace-library MODULE backtrace.c)
target_compile_definitions(bench-backtrace-library PRIVATE LIBRARY)
add_executable(bench-backtrace backtrace.c)
target_link_libraries(bench-backtrace PRIVATE faultline ${CMAKE_DL_LIBS})
add_dependencies(bench-backtrace bench-backtrace-library)
set_target_properties(bench-backtrace bench-backtrace-library PROPERTIES
    PREFIX "" OUTPUT_NAME backtrace RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
