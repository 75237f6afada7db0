faultline_require(libdw libdw)
faultline_require(libelf libelf)
faultline_require(libdeflate libdeflate)
faultline_require(libzstd libzstd)
faultline_require(liblzma liblzma)
find_library(FAULTLINE_IBERTY iberty REQUIRED)
find_package(Threads REQUIRED)

faultline_add_part(faultline-symbolizer SOURCES *.c cache/*.c dwarf/*.c elf/*.c find/*.c names/*.c
    USES faultline-base PkgConfig::libdw PkgConfig::libelf PkgConfig::libdeflate PkgConfig::libzstd
        PkgConfig::liblzma ${FAULTLINE_IBERTY} Threads::Threads ${CMAKE_DL_LIBS})
