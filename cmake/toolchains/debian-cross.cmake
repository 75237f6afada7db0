# What the toolchain files beside this one share. Each sets the processor and its triplet first.
#
# FAULTLINE_SYSROOT may name a folder into which the target's libunwind-dev has been unpacked.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_C_COMPILER ${FAULTLINE_TRIPLET}-gcc)
if(FAULTLINE_SYSROOT)
    set(CMAKE_C_FLAGS_INIT "-idirafter \"${FAULTLINE_SYSROOT}/usr/include/${FAULTLINE_TRIPLET}\"")
endif()

set(CMAKE_FIND_ROOT_PATH /usr/${FAULTLINE_TRIPLET})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)

set(FAULTLINE_HANDLER_ONLY ON CACHE BOOL "Build only the library that applications link")
