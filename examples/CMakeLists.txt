set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_executable(crash crash.c)
target_link_libraries(crash PRIVATE faultline)
target_compile_options(crash PRIVATE -g -O0) # or the compiler, seeing the bug, puts a trap there

add_executable(read_reports read_reports.c)
target_link_libraries(read_reports PRIVATE faultline-reports)

add_executable(upload_reports upload_reports.c)
target_link_libraries(upload_reports PRIVATE faultline-upload)
