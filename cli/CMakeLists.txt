faultline_add_part(faultline-command SOURCES common/command.c common/locate.c USES faultline-store)

faultline_add_part(faultline-commands
    SOURCES capture.c common/collector_index.c common/program_path.c common/selection.c debug/*.c doctor/*.c
            import/*.c list.c prune.c rm.c run/*.c show.c symbolize/*.c
    USES faultline-command faultline-render faultline-bundle faultline-live-cfi
         faultline-collector-paths faultline-tracer)

add_executable(faultline-cli main.c)
target_link_libraries(faultline-cli PRIVATE faultline-commands)
set_target_properties(faultline-cli PROPERTIES OUTPUT_NAME faultline)

faultline_add_helper(faultline-reporter SOURCES reporter/reporter.c reporter/lifetime.c
    USES faultline-render)
faultline_add_helper(faultline-pack SOURCES pack.c USES faultline-command faultline-outgoing)
# The public library has the target name that this program would take.
faultline_add_helper(faultline-upload-helper SOURCES upload.c
    USES faultline-command faultline-uploader)
set_target_properties(faultline-upload-helper PROPERTIES OUTPUT_NAME faultline-upload)
faultline_add_helper(faultline-upload-symbols SOURCES upload_symbols/client.c
    upload_symbols/debug_files.c upload_symbols/upload_symbols.c
    USES faultline-command faultline-collector-paths faultline-symbolizer PkgConfig::curl
         PkgConfig::jansson)
faultline_add_helper(faultline-serve SOURCES serve.c USES faultline-collector faultline-command)
faultline_add_helper(faultline-analyze SOURCES analyze.c
    USES faultline-collector-analyze faultline-command)
