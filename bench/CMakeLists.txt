add_subdirectory(accuracy)

foreach(name timer healthy)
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
