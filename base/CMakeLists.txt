faultline_add_part(faultline-base-safe SOURCES arena.c error.c file.c memory.c sort.c text.c utf8.c)
faultline_add_part(faultline-base SOURCES arena_heap.c USES faultline-base-safe)
