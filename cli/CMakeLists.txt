faultline_add_part(faultline-command SOURCES command.c locate.c USES faultline-report)

add_executable(faultline-cli
    main.c debug.c doctor.c import.c list.c prune.c rm.c run.c selection.c show.c symbolize.c)
target_link_libraries(faultline-cli
    PRIVATE faultline-command faultline-inspect faultline-symbolizer faultline-bundle)
set_target_properties(faultline-cli PROPERTIES OUTPUT_NAME faultline)

faultline_add_helper(faultline-reporter SOURCES reporter.c reporter_life.c
    USES faultline-symbolizer)
faultline_add_helper(faultline-pack SOURCES pack.c USES faultline-command faultline-parcel)
# The public library has the target name that this program would take.
faultline_add_helper(faultline-upload-helper SOURCES upload.c
    USES faultline-command faultline-uploader)
set_target_properties(faultline-upload-helper PROPERTIES OUTPUT_NAME faultline-upload)
faultline_add_helper(faultline-serve SOURCES serve.c USES faultline-collector faultline-command)
faultline_add_helper(faultline-analyze SOURCES analyze.c
    USES faultline-collector-analyze faultline-command)
