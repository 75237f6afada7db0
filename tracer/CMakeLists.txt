faultline_add_part(faultline-tracer SOURCES *.c snapshot/*.c watch/*.c USES faultline-analysis)
