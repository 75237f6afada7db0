add_executable(read_reports read_reports.c)
target_link_libraries(read_reports PRIVATE faultline-reports)
set_target_properties(read_reports PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_executable(upload_reports upload_reports.c)
target_link_libraries(upload_reports PRIVATE faultline-upload)
set_target_properties(upload_reports PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
