set(CMAKE_SYSTEM_PROCESSOR riscv64)
set(FAULTLINE_TRIPLET riscv64-linux-gnu)
include("${CMAKE_CURRENT_LIST_DIR}/debian-cross.cmake")
