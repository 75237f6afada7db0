faultline_add_public_library(faultline-reports SOURCES list.c report.c USES faultline-render)
