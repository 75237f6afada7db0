# x86-64 with musl, through the wrapper in Debian's musl-tools.
set(FAULTLINE_TRIPLET x86_64-linux-musl)
include("${CMAKE_CURRENT_LIST_DIR}/debian-cross.cmake")
