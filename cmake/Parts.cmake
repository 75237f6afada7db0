# How every target of this project is compiled, and where it lands. The build tree has the shape
# of an install, so that programs find each other in the same way in both.

# Some distributions give these folders as absolute paths, with which no prefix could move.
foreach(folder BINDIR LIBDIR LIBEXECDIR INCLUDEDIR DATADIR MANDIR DOCDIR)
    set(FAULTLINE_${folder} "${CMAKE_INSTALL_${folder}}")
    if(IS_ABSOLUTE "${FAULTLINE_${folder}}")
        cmake_path(RELATIVE_PATH FAULTLINE_${folder} BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/")
    endif()
endforeach()
if(FAULTLINE_LIBEXECDIR MATCHES "^\\.\\.")
    message(WARNING "CMAKE_INSTALL_LIBEXECDIR is outside the prefix: Faultline uses libexec")
    set(FAULTLINE_LIBEXECDIR libexec)
endif()
set(FAULTLINE_HELPERDIR "${FAULTLINE_LIBEXECDIR}/faultline")
# A generator expression keeps multi-configuration generators from adding a folder.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/bin>")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/lib>")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Whatever a parent project uses: files reuse static names, and the static twin needs real code.
set(CMAKE_UNITY_BUILD OFF)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

include_directories("${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 _TIME_BITS=64
    FAULTLINE_VERSION="${PROJECT_VERSION}"
    FAULTLINE_BINDIR="${FAULTLINE_BINDIR}" FAULTLINE_LIBDIR="${FAULTLINE_LIBDIR}"
    FAULTLINE_HELPERDIR="${FAULTLINE_HELPERDIR}")
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings
    -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers
    $<$<BOOL:${FAULTLINE_WERROR}>:-Werror> -ffunction-sections -fdata-sections -fno-lto)
# The default on most CPUs. Exceptions and cancellation must pass through the handler's wrappers.
add_compile_options(-funwind-tables)
add_link_options(LINKER:--build-id LINKER:--gc-sections LINKER:--as-needed)

# Defines the imported target PkgConfig::<name>, and <name>_LINK_LIBRARIES, for a pkg-config module.
function(faultline_require name module)
    find_package(PkgConfig REQUIRED QUIET)
    pkg_check_modules(${name} REQUIRED QUIET IMPORTED_TARGET GLOBAL ${module})
    set(${name}_LINK_LIBRARIES ${${name}_LINK_LIBRARIES} PARENT_SCOPE)
endfunction()

# An internal library, made of the C files that match the given patterns.
function(faultline_add_part name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
    file(GLOB sources CONFIGURE_DEPENDS ${arg_SOURCES})
    add_library(${name} STATIC ${sources})
    target_link_libraries(${name} PUBLIC ${arg_USES})
endfunction()

# For files that every application loads and that run seldom: their time goes in page faults.
function(faultline_keep_small)
    set_property(SOURCE ${ARGN} PROPERTY COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-Os>)
endfunction()

# A program that the library or the CLI starts, and that users do not.
function(faultline_add_helper name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
    add_executable(${name} ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE ${arg_USES})
    set_target_properties(${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/${FAULTLINE_HELPERDIR}>")
    set_property(GLOBAL APPEND PROPERTY FAULTLINE_HELPERS ${name})
endfunction()

# A shared library that applications link. It exports what is marked FAULTLINE_API, and no more.
function(faultline_add_public_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
    add_library(${name} SHARED ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE ${arg_USES})
    target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
    target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL)
    set_target_properties(${name} PROPERTIES
        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endfunction()
