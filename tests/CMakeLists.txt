faultline_require(cmocka cmocka)
find_program(FAULTLINE_PYTEST NAMES pytest-3 pytest REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

faultline_add_part(test-support SOURCES support/*.c USES faultline-store faultline-bundle)

# Builds no more than the tests that are labelled "unit" or "offline" need.
add_custom_target(offline-tests)
add_subdirectory(fuzz)

# unit/FOLDER/NAME_test.c tests the code of FOLDER, and is linked with its library and with the
# other C files beside it.
file(GLOB unit_tests CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" unit/*/*_test.c)
foreach(source IN LISTS unit_tests)
    string(REGEX MATCH "unit/(.*)/(.*)_test.c" _ "${source}")
    set(folder ${CMAKE_MATCH_1})
    set(name unit-${folder}-${CMAKE_MATCH_2})
    file(GLOB support CONFIGURE_DEPENDS unit/${folder}/*.c)
    list(FILTER support EXCLUDE REGEX "_test.c$")
    add_executable(${name} ${source} ${support})
    target_link_libraries(${name} PRIVATE faultline-${folder} test-support PkgConfig::cmocka)
    add_dependencies(offline-tests ${name})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 120)
endforeach()

# system/FOLDER/test_NAME.py drives the built programs and libraries as a user would.
file(GLOB_RECURSE system_tests CONFIGURE_DEPENDS system/test_*.py)
foreach(source IN LISTS system_tests)
    string(REGEX REPLACE ".*/test_(.*).py" "system-\\1" name "${source}")
    add_test(NAME ${name} COMMAND ${FAULTLINE_PYTEST} -q -rs "${source}")
    set_tests_properties(${name} PROPERTIES LABELS system TIMEOUT 400
        ENVIRONMENT "FAULTLINE_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
endforeach()

# The longest start first.
set_tests_properties(system-cpus system-install PROPERTIES COST 100 TIMEOUT 1200)
