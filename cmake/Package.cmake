# `cpack` makes a .deb and a tarball of the install.

set(CPACK_GENERATOR DEB TGZ CACHE STRING "The kinds of package that cpack makes")
set(CPACK_PACKAGE_CONTACT "The Faultline maintainers" CACHE STRING "A .deb's Maintainer field")
set(CPACK_PACKAGE_NAME faultline)
set(CPACK_PACKAGE_FILE_NAME "faultline-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_DESCRIPTION
    "A library that saves every thread's stack as a minidump when a program
crashes, and tools that symbolize, explain, upload and collect the reports.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
    GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

# dpkg-shlibdeps does not see what is loaded at run time.
set(loaded "")
if(FAULTLINE_HAVE_LIBUNWIND)
    list(APPEND loaded libunwind8)
endif()
if(NOT FAULTLINE_HANDLER_ONLY)
    string(REGEX MATCH "^[0-9]+" capstone_major "${capstone_VERSION}")
    list(APPEND loaded libcapstone${capstone_major})
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, libdebuginfod1")
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libc6-dbg, lldb")
endif()
list(JOIN loaded ", " CPACK_DEBIAN_PACKAGE_DEPENDS)

include(CPack)
