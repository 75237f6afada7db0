faultline_require(curl libcurl)
faultline_require(jansson jansson)
faultline_require(microhttpd libmicrohttpd)
faultline_require(sqlite sqlite3)
faultline_require(zlib zlib)

faultline_add_part(faultline-collector-paths SOURCES paths.c USES faultline-base)

# Of the analysis it uses only the reader of grouping rules.
faultline_add_part(faultline-collector
    SOURCES collector.c log.c refusal.c update_index.c webhook.c analyzer/analyzer.c
            http/*.c index/*.c intake/*.c query/*.c
    USES faultline-collector-paths faultline-store faultline-bundle faultline-analysis
    PkgConfig::curl PkgConfig::jansson PkgConfig::microhttpd PkgConfig::sqlite PkgConfig::zlib
    pthread)
target_compile_definitions(faultline-collector
    PRIVATE COLLECTOR_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}")

# The assembler includes these files, so the compiler does not list them as dependencies.
file(GLOB embedded CONFIGURE_DEPENDS pages/* index/*.sql)
set_source_files_properties(index/cache.c index/history.c http/pages.c
    PROPERTIES OBJECT_DEPENDS "${embedded}")

# Apart from the server, whose process never reads debug information.
faultline_add_part(faultline-collector-analyze SOURCES analyzer/child.c analyzer/write_summary.c
    USES faultline-collector-paths faultline-render PkgConfig::jansson)
