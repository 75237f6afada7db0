set(CMAKE_SYSTEM_PROCESSOR ppc)
set(FAULTLINE_TRIPLET powerpc-linux-gnu)
include("${CMAKE_CURRENT_LIST_DIR}/debian-cross.cmake")
