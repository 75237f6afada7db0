faultline_require(jansson jansson)
faultline_require(microhttpd libmicrohttpd)
faultline_require(sqlite sqlite3)
faultline_require(zlib zlib)

faultline_add_part(faultline-collector SOURCES *.c analyzer/analyzer.c http/*.c index/*.c intake/*.c
    USES faultline-store faultline-bundle
    PkgConfig::jansson PkgConfig::microhttpd PkgConfig::sqlite PkgConfig::zlib pthread)
target_compile_definitions(faultline-collector
    PRIVATE COLLECTOR_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}")

# The assembler includes these files, so the compiler does not list them as dependencies.
file(GLOB embedded CONFIGURE_DEPENDS pages/* index/schema.sql)
set_source_files_properties(index/index.c http/pages.c PROPERTIES OBJECT_DEPENDS "${embedded}")

# Apart from the server, whose process never loads what reads debug information.
faultline_add_part(faultline-collector-analyze SOURCES analyzer/child.c
    USES faultline-render PkgConfig::jansson)
