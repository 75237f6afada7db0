# What other projects use, under the same names whether they find an install or add this folder.

include("${CMAKE_CURRENT_LIST_DIR}/SplitDebug.cmake")

# Calls the target Faultline::<name>.
function(faultline_publish name target)
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
    add_library(Faultline::${name} ALIAS ${target})
endfunction()

faultline_publish(faultline faultline)
faultline_publish(static faultline-static)
faultline_publish(preload faultline-preload)
faultline_publish(heap-guard faultline-heap-guard)
faultline_publish(return-stack faultline-return-stack)
faultline_publish(return-stack-static faultline-return-stack-static)
faultline_publish(throw-sites faultline-throw-sites)
faultline_publish(throw-sites-static faultline-throw-sites-static)
if(NOT FAULTLINE_HANDLER_ONLY)
    faultline_publish(reports faultline-reports)
    faultline_publish(upload faultline-upload)
    set_target_properties(faultline-cli PROPERTIES EXPORT_NAME cli)
    add_executable(Faultline::cli ALIAS faultline-cli)
endif()

# A parent project that builds only its own targets still needs what the handler starts.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT FAULTLINE_HANDLER_ONLY)
    add_dependencies(faultline faultline-reporter faultline-upload-helper)
    add_dependencies(faultline-static faultline-reporter faultline-upload-helper)
endif()
