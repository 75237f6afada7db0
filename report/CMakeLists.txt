faultline_add_part(faultline-report-safe
    SOURCES destination.c maps.c minidump_output.c minidump_write*.c quota.c report.c store_file.c
            store_path.c store_scan.c summary.c
    USES faultline-unwinder-safe)
faultline_keep_small(destination.c minidump_write_context.c quota.c store_file.c store_path.c
    store_root.c summary.c)
faultline_add_part(faultline-store-root SOURCES store_root.c USES faultline-report-safe)

if(NOT FAULTLINE_HANDLER_ONLY)
    faultline_require(libelf libelf)
    faultline_add_part(faultline-report
        SOURCES condense.c core_*.c form.c load.c minidump_input.c minidump_read*.c
                startup_block.c store.c
        USES faultline-store-root faultline-report-safe faultline-base PkgConfig::libelf)
endif()
