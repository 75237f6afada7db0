# What the toolchain files beside this one share. Each sets the processor and its triplet first.
#
# FAULTLINE_SYSROOT may name a folder into which the target's libunwind-dev has been unpacked.
# If it has all the other libraries too, -DFAULTLINE_HANDLER_ONLY=OFF builds the whole product.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_C_COMPILER ${FAULTLINE_TRIPLET}-gcc)
set(CMAKE_LIBRARY_ARCHITECTURE ${FAULTLINE_TRIPLET})
if(FAULTLINE_SYSROOT)
    set(CMAKE_SYSROOT "${FAULTLINE_SYSROOT}")
    set(ENV{PKG_CONFIG_SYSROOT_DIR} "${FAULTLINE_SYSROOT}")
    set(ENV{PKG_CONFIG_LIBDIR} "${FAULTLINE_SYSROOT}/usr/lib/${FAULTLINE_TRIPLET}/pkgconfig")
endif()

set(CMAKE_FIND_ROOT_PATH /usr/${FAULTLINE_TRIPLET})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)

set(FAULTLINE_HANDLER_ONLY ON CACHE BOOL "Build only the library that applications link")
