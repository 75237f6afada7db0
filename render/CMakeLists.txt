faultline_require(jansson jansson)

faultline_add_part(faultline-render SOURCES *.c json/*.c text/*.c
    USES faultline-analysis faultline-bundle PkgConfig::jansson)
