faultline_add_part(faultline-walk SOURCES *.c USES faultline-symbols faultline-report)
