faultline_add_part(faultline-base-safe SOURCES arena.c error.c file.c memory.c program.c sort.c table.c text.c utf8.c)
faultline_keep_small(error.c file.c)
faultline_add_part(faultline-base SOURCES arena_heap.c parallel.c printable.c
    USES faultline-base-safe pthread)
if(FAULTLINE_SANITIZE OR FAULTLINE_FUZZ)
    target_compile_definitions(faultline-base PRIVATE FAULTLINE_SANITIZED)
endif()
