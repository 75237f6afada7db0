set(CMAKE_SYSTEM_PROCESSOR arm)
set(FAULTLINE_TRIPLET arm-linux-gnueabihf)
include("${CMAKE_CURRENT_LIST_DIR}/debian-cross.cmake")
