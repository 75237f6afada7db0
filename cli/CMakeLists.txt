faultline_add_part(faultline-command SOURCES command.c locate.c USES faultline-report)

add_executable(faultline-cli main.c run.c)
set_target_properties(faultline-cli PROPERTIES OUTPUT_NAME faultline)
target_link_libraries(faultline-cli PRIVATE faultline-command)
target_sources(faultline-cli PRIVATE debug.c doctor.c)
target_link_libraries(faultline-cli PRIVATE faultline-inspect faultline-bundle)

target_sources(faultline-cli PRIVATE import.c list.c prune.c rm.c selection.c show.c)
target_link_libraries(faultline-cli PRIVATE faultline-symbolizer faultline-bundle minizip)
faultline_add_helper(faultline-reporter SOURCES reporter.c USES faultline-symbolizer)
