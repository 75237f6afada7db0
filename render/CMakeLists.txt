faultline_require(jansson jansson)

faultline_add_part(faultline-render SOURCES *.c json/*.c listing/*.c text/*.c
    USES faultline-analysis PkgConfig::jansson)

faultline_add_public_library(faultline-reports SOURCES reader/list.c reader/report.c
    USES faultline-render)
