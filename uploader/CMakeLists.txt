faultline_require(curl libcurl>=7.85)

# Apart from the rest, so that programs that only make payloads need not load libcurl.
faultline_add_part(faultline-payload SOURCES pack.c payload.c privacy/reduce.c
    USES faultline-bundle faultline-render)
faultline_add_part(faultline-uploader
    SOURCES privacy/permission.c privacy/preview.c privacy/secrets.c protocols/*.c queue/*.c upload.c
    USES faultline-payload PkgConfig::curl PkgConfig::jansson)
faultline_add_public_library(faultline-upload SOURCES upload.c USES faultline-uploader)
