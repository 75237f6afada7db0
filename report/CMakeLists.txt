faultline_add_part(faultline-report-safe
    SOURCES destination.c maps.c minidump/output.c minidump/shrink.c minidump/write*.c mutex_wait.c perf_map.c
            process/*.c report.c summary.c
    USES faultline-unwinder-safe)
file(GLOB process_sources CONFIGURE_DEPENDS process/*.c)
faultline_keep_small(destination.c minidump/shrink.c minidump/write_context.c mutex_wait.c perf_map.c
    ${process_sources} summary.c)

if(NOT FAULTLINE_HANDLER_ONLY)
    faultline_require(libdw libdw)
    faultline_require(libelf libelf)
    faultline_require(liblz4 liblz4)
    faultline_require(liblzma liblzma)
    faultline_require(libzstd libzstd)
    faultline_add_part(faultline-report
        SOURCES condense.c core/*.c detach.c form.c load.c minidump/input.c minidump/read*.c
                startup_block.c
        USES faultline-report-safe faultline-base PkgConfig::libdw PkgConfig::libelf
            PkgConfig::liblz4 PkgConfig::liblzma PkgConfig::libzstd)
    add_subdirectory(bundle)
endif()
