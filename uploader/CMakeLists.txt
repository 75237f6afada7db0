faultline_require(minizip minizip)
faultline_require(zlib zlib)

# By its library alone: minizip's include folder has a crypt.h that would hide the C library's.
faultline_add_part(faultline-bundle SOURCES bundle_*.c feed.c names.c
    USES faultline-base ${minizip_LIBRARIES} PkgConfig::zlib)

faultline_require(curl libcurl>=7.85)
faultline_add_part(faultline-parcel SOURCES pack.c parcel.c reduce.c rendering.c scratch.c
    USES faultline-bundle faultline-symbolizer)
faultline_add_part(faultline-uploader
    SOURCES delay.c delivery.c http.c permission.c preview.c protocol_*.c queue.c record.c reply.c
        request.c secrets.c selection.c sentry_event.c server.c session.c upload.c
    USES faultline-parcel PkgConfig::curl PkgConfig::jansson)
faultline_add_public_library(faultline-upload SOURCES upload.c USES faultline-uploader)
