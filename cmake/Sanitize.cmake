# Builds that check themselves as they run. They are for the target offline-tests: a sanitizer's
# own signal handlers and shadow memory have no place in a program whose crash is under test.
option(FAULTLINE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(FAULTLINE_FUZZ "Likewise, and link the fuzz targets with libFuzzer (needs clang)" OFF)

if(FAULTLINE_SANITIZE OR FAULTLINE_FUZZ)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
        -fno-omit-frame-pointer -g)
    add_link_options(-fsanitize=address,undefined)
endif()
if(FAULTLINE_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()
