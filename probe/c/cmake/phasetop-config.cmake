# Defines phasetop::probe, as one of phasetop::static, phasetop::shared and phasetop::disabled.

# An installed package has those three in this file. In a build, CMakeLists.txt has made them.
include("${CMAKE_CURRENT_LIST_DIR}/phasetop-targets.cmake" OPTIONAL)

if(NOT TARGET phasetop::probe)
    add_library(phasetop::probe INTERFACE IMPORTED GLOBAL)
    if(PHASETOP_DISABLED)
        target_link_libraries(phasetop::probe INTERFACE phasetop::disabled)
    elseif(BUILD_SHARED_LIBS)
        # Each static copy is a probe of its own, and a program's libraries must share one.
        target_link_libraries(phasetop::probe INTERFACE phasetop::shared)
    else()
        target_link_libraries(phasetop::probe INTERFACE phasetop::static)
    endif()
endif()
