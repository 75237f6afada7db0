add_library(accuracy-sampler MODULE sampler.c)
add_executable(accuracy-walk walk.c)
target_link_libraries(accuracy-walk PRIVATE faultline-analysis)
set_target_properties(accuracy-sampler accuracy-walk PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
    RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
