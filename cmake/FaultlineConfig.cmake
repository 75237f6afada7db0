# For find_package(Faultline). A component is a target's name after "Faultline::".

include("${CMAKE_CURRENT_LIST_DIR}/FaultlineTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/SplitDebug.cmake")

foreach(_component IN LISTS Faultline_FIND_COMPONENTS)
    if(TARGET Faultline::${_component})
        set(Faultline_${_component}_FOUND TRUE)
    elseif(Faultline_FIND_REQUIRED_${_component})
        set(Faultline_FOUND FALSE)
        set(Faultline_NOT_FOUND_MESSAGE "This install of Faultline has no Faultline::${_component}")
    endif()
endforeach()
