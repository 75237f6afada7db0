faultline_require(minizip minizip)
faultline_require(zlib zlib)

# By its library alone: minizip's include folder has a crypt.h that would hide the C library's.
faultline_add_part(faultline-bundle SOURCES *.c
    USES faultline-base ${minizip_LIBRARIES} PkgConfig::zlib)
