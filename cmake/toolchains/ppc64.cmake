set(CMAKE_SYSTEM_PROCESSOR ppc64)
set(FAULTLINE_TRIPLET powerpc64-linux-gnu)
include("${CMAKE_CURRENT_LIST_DIR}/debian-cross.cmake")
