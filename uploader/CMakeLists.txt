faultline_require(minizip minizip)
faultline_require(zlib zlib)

# By its library alone: minizip's include folder has a crypt.h that would hide the C library's.
faultline_add_part(faultline-bundle SOURCES bundle_*.c feed.c names.c
    USES faultline-base ${minizip_LINK_LIBRARIES} PkgConfig::zlib)
