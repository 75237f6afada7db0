# Installs only what an application loads or starts, for a parent project's `cmake --install`.
# Everything is optional, since a parent may have built no more than its own targets.

set(libraries faultline faultline-return-ring faultline-heap-guard-library
    faultline-throw-sites-library)
if(NOT FAULTLINE_HANDLER_ONLY)
    list(APPEND libraries faultline-reports faultline-upload)
    set(helpers faultline-reporter faultline-upload-helper)
    install(TARGETS ${helpers} DESTINATION "${FAULTLINE_HELPERDIR}" OPTIONAL)
endif()
install(TARGETS ${libraries} LIBRARY DESTINATION "${FAULTLINE_LIBDIR}" OPTIONAL NAMELINK_SKIP)
