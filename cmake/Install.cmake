# Install rules. Installed files refer to each other by relative paths, so a prefix can move.

include(CMakePackageConfigHelpers)
set(generated "${PROJECT_BINARY_DIR}/install-files")

# Installs <module>.pc, which links the library of that name: with ALWAYS_LINK, even into a program
# that calls none of its functions.
function(faultline_install_pkg_config module description)
    cmake_parse_arguments(PARSE_ARGV 2 arg "ALWAYS_LINK" "CFLAGS;STATIC_CFLAGS;LIBS;STATIC_LIBS" "")
    set(library -l${module})
    if(arg_ALWAYS_LINK)
        set(library "-Wl,--push-state,--no-as-needed,${library},--pop-state")
    endif()
    file(RELATIVE_PATH to_prefix "/${FAULTLINE_LIBDIR}/pkgconfig" /)
    string(REGEX REPLACE "/$" "" to_prefix "${to_prefix}")
    configure_file("${PROJECT_SOURCE_DIR}/cmake/faultline.pc.in" "${generated}/${module}.pc" @ONLY)
    install(FILES "${generated}/${module}.pc" DESTINATION "${FAULTLINE_LIBDIR}/pkgconfig")
endfunction()

set_target_properties(faultline-static-installed PROPERTIES EXPORT_NAME static)
set_target_properties(faultline-return-ring PROPERTIES EXPORT_NAME return-ring)
set_target_properties(faultline-return-ring-static PROPERTIES EXPORT_NAME return-ring-static)
set_target_properties(faultline-throw-sites-library PROPERTIES EXPORT_NAME throw-sites-library)
set_target_properties(faultline-heap-guard-library PROPERTIES EXPORT_NAME heap-guard-library)
set(exported faultline faultline-static-installed faultline-preload faultline-return-stack
    faultline-return-stack-static faultline-return-ring faultline-return-ring-static
    faultline-heap-guard faultline-heap-guard-library
    faultline-throw-sites faultline-throw-sites-library faultline-throw-sites-static)
set(headers error.h faultline.h)
faultline_install_pkg_config(faultline "${PROJECT_DESCRIPTION}"
    STATIC_CFLAGS -DFAULTLINE_EMBED_PREFIX STATIC_LIBS "-ldl -lpthread")
faultline_install_pkg_config(faultline-return-stack "Keeps a return stack for Faultline's walks"
    CFLAGS -finstrument-functions LIBS -lfaultline-return-ring STATIC_LIBS -lpthread)
faultline_install_pkg_config(faultline-throw-sites "Records where C++ exceptions are thrown"
    ALWAYS_LINK)
faultline_install_pkg_config(faultline-throw-sites-static
    "Records where C++ exceptions are thrown, with a static C++ runtime"
    LIBS "${FAULTLINE_THROW_SITES_WRAP} -lpthread")
faultline_install_pkg_config(faultline-heap-guard "Finds misuses of the heap" ALWAYS_LINK
    LIBS "${FAULTLINE_HEAP_GUARD_KEEP}")

if(NOT FAULTLINE_HANDLER_ONLY)
    list(APPEND exported faultline-reports faultline-upload faultline-cli)
    file(GLOB headers RELATIVE "${PROJECT_SOURCE_DIR}/include/faultline" include/faultline/*.h)
    faultline_install_pkg_config(faultline-reports "Reads Faultline's crash reports")
    faultline_install_pkg_config(faultline-upload "Uploads Faultline's crash reports")

    get_property(helpers GLOBAL PROPERTY FAULTLINE_HELPERS)
    install(TARGETS ${helpers} DESTINATION "${FAULTLINE_HELPERDIR}")
    install(FILES cli/completion/faultline.bash RENAME faultline
        DESTINATION "${FAULTLINE_DATADIR}/bash-completion/completions")
    install(FILES cli/completion/faultline.zsh RENAME _faultline
        DESTINATION "${FAULTLINE_DATADIR}/zsh/site-functions")
    install(DIRECTORY docs/ DESTINATION "${FAULTLINE_DOCDIR}")
endif()

# The man page is made by running the program.
if(NOT FAULTLINE_HANDLER_ONLY AND NOT CMAKE_CROSSCOMPILING)
    add_custom_command(OUTPUT "${generated}/faultline.1" VERBATIM
        COMMAND "${CMAKE_COMMAND}" "-DPROGRAM=$<TARGET_FILE:faultline-cli>"
            "-DVERSION=${PROJECT_VERSION}" "-DTEMPLATE=${PROJECT_SOURCE_DIR}/cli/faultline.1.in"
            "-DOUTPUT=${generated}/faultline.1" -P "${PROJECT_SOURCE_DIR}/cmake/Manual.cmake"
        DEPENDS faultline-cli ${helpers} cli/faultline.1.in cmake/Manual.cmake)
    add_custom_target(faultline-manual ALL DEPENDS "${generated}/faultline.1")
    install(FILES "${generated}/faultline.1" DESTINATION "${FAULTLINE_MANDIR}/man1")
endif()

install(TARGETS ${exported} EXPORT Faultline
    RUNTIME DESTINATION "${FAULTLINE_BINDIR}"
    LIBRARY DESTINATION "${FAULTLINE_LIBDIR}"
    ARCHIVE DESTINATION "${FAULTLINE_LIBDIR}"
    INCLUDES DESTINATION "${FAULTLINE_INCLUDEDIR}")
list(TRANSFORM headers PREPEND include/faultline/)
install(FILES ${headers} DESTINATION "${FAULTLINE_INCLUDEDIR}/faultline")

set(package_folder "${FAULTLINE_LIBDIR}/cmake/Faultline")
install(EXPORT Faultline NAMESPACE Faultline:: FILE FaultlineTargets.cmake
    DESTINATION "${package_folder}")
write_basic_package_version_file("${generated}/FaultlineConfigVersion.cmake"
    COMPATIBILITY SameMajorVersion)
install(FILES cmake/FaultlineConfig.cmake cmake/SplitDebug.cmake
    "${generated}/FaultlineConfigVersion.cmake" DESTINATION "${package_folder}")
