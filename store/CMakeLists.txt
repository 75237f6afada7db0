faultline_add_part(faultline-store-safe SOURCES file.c folder.c path.c quota.c scan.c upload_wait.c
    USES faultline-report-safe)
faultline_add_part(faultline-store-root SOURCES environment.c root.c USES faultline-store-safe)
faultline_keep_small(environment.c file.c folder.c path.c quota.c root.c upload_wait.c)

if(NOT FAULTLINE_HANDLER_ONLY)
    faultline_add_part(faultline-store SOURCES consent.c load.c scratch.c store.c
        USES faultline-store-root faultline-report)
    faultline_require(jansson jansson)
    faultline_add_part(faultline-listing SOURCES listing/*.c
        USES faultline-store PkgConfig::jansson)
endif()
