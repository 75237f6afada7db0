faultline_require(minizip minizip)
faultline_require(libdeflate libdeflate)
faultline_require(zlib zlib)

# Some versions of minizip.pc name the folder of the headers, and others the folder above it.
find_path(FAULTLINE_MINIZIP_HEADERS unzip.h REQUIRED
    HINTS ${minizip_INCLUDEDIR} ${minizip_INCLUDE_DIRS} PATH_SUFFIXES minizip)

faultline_add_part(faultline-bundle SOURCES *.c
    USES faultline-report PkgConfig::libdeflate ${minizip_LINK_LIBRARIES} PkgConfig::zlib)
# Private, since that folder has a crypt.h that would hide the C library's.
target_include_directories(faultline-bundle SYSTEM PRIVATE "${FAULTLINE_MINIZIP_HEADERS}")
