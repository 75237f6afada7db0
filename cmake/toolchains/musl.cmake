# x86-64 with musl, through the wrapper in Debian's musl-tools.
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(FAULTLINE_TRIPLET x86_64-linux-musl)
include("${CMAKE_CURRENT_LIST_DIR}/debian-cross.cmake")
