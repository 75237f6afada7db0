# Capstone's header alone: disassembler.c loads the library.
faultline_require(capstone capstone)

faultline_add_part(faultline-inspect SOURCES *.c
    USES faultline-symbols faultline-walk faultline-report faultline-live-cfi ${CMAKE_DL_LIBS})
target_include_directories(faultline-inspect SYSTEM PRIVATE ${capstone_INCLUDE_DIRS})
