# The probe for C and C++, as a CMake project. Install it, or add it to a build with FetchContent or
# add_subdirectory, and link with phasetop::probe. Cargo compiles the probe, always optimised.
cmake_minimum_required(VERSION 3.20...3.31)

get_filename_component(workspace "${CMAKE_CURRENT_SOURCE_DIR}/../.." REALPATH)
file(STRINGS "${workspace}/Cargo.toml" version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(phasetop VERSION ${version} LANGUAGES C
    DESCRIPTION "Times the phases and functions of a running program, for the phasetop viewer")

option(PHASETOP_DISABLED "Compile the probe's calls to nothing. This needs no Rust." OFF)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Makes the target phasetop::NAME, which has the headers.
function(phasetop_add_library name kind)
    add_library(phasetop_${name} ${kind} ${ARGN})
    add_library(phasetop::${name} ALIAS phasetop_${name})
    set_target_properties(phasetop_${name} PROPERTIES EXPORT_NAME ${name})
    target_include_directories(phasetop_${name} SYSTEM INTERFACE
        "$<BUILD_INTERFACE:${workspace}/probe/c/include;${workspace}/probe/llvm/include>"
        "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
    install(TARGETS phasetop_${name} EXPORT phasetop-targets)
endfunction()

phasetop_add_library(disabled INTERFACE)
target_compile_definitions(phasetop_disabled INTERFACE PHASETOP_DISABLED)

if(PHASETOP_DISABLED)
    foreach(name static shared)
        phasetop_add_library(${name} INTERFACE)
        target_link_libraries(phasetop_${name} INTERFACE phasetop_disabled)
    endforeach()
    set(pkg_config_flags "Cflags: -I\${includedir} -DPHASETOP_DISABLED")
else()
    include(cmake/build-probe.cmake)
    set(system_libraries -lpthread -ldl -lrt -lm)
    foreach(kind STATIC SHARED)
        string(TOLOWER ${kind} name)
        phasetop_add_library(${name} ${kind} "${probe_object}")
        add_dependencies(phasetop_${name} phasetop_object)
        target_link_libraries(phasetop_${name} PRIVATE ${system_libraries})
        set_target_properties(phasetop_${name} PROPERTIES OUTPUT_NAME phasetop_c LINKER_LANGUAGE C)
    endforeach()
    # SOVERSION changes only when a program that was built with an earlier header would break.
    set_target_properties(phasetop_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
    # `nodelete` keeps `dlclose` from unmapping the library under the probe's thread.
    target_link_options(phasetop_shared PRIVATE LINKER:-z,nodelete)
    list(JOIN system_libraries " " system_libraries)
    string(JOIN "\n" pkg_config_flags "Cflags: -I\${includedir}" "Libs: -L\${libdir} -lphasetop_c"
        "Libs.private: ${system_libraries}")
endif()
include(cmake/phasetop-config.cmake)

install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY ../llvm/include/ TYPE INCLUDE FILES_MATCHING PATTERN "phasetop_*.h")

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/phasetop")
write_basic_package_version_file(phasetop-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT phasetop-targets NAMESPACE phasetop:: DESTINATION "${package_folder}")
install(FILES cmake/phasetop-config.cmake "${PROJECT_BINARY_DIR}/phasetop-config-version.cmake"
    DESTINATION "${package_folder}")

# The .pc file finds the headers from its own place, so that the prefix can be moved.
file(RELATIVE_PATH path_to_headers "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/phasetop.pc.in phasetop.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/phasetop.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
