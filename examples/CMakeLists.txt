add_executable(read_reports read_reports.c)
target_link_libraries(read_reports PRIVATE faultline-reports)
set_target_properties(read_reports PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
