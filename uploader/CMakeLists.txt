faultline_require(curl libcurl>=7.81)

# Apart from the rest, so that `faultline pack` need not load libcurl.
faultline_add_part(faultline-outgoing SOURCES bundle_file.c outgoing.c privacy/reduce.c
    USES faultline-bundle faultline-render)
faultline_add_part(faultline-uploader
    SOURCES privacy/permission.c privacy/secrets.c protocols/*.c queue/*.c upload.c
    USES faultline-outgoing PkgConfig::curl PkgConfig::jansson)
faultline_add_public_library(faultline-upload SOURCES upload.c USES faultline-uploader)
