# Makes the target phasetop_object, which builds the whole probe as the one file `probe_object`.
#
# Cargo's static library exports all of Rust's standard library, and so clashes with any other Rust
# library in the same program. This object has only what the probe uses, and exports only phasetop_*.

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    message(FATAL_ERROR "CMake builds phasetop's probe only for Linux. Link with the library of "
        "`cargo build --release -p phasetop-c`, or compile the probe out with -DPHASETOP_DISABLED=ON.")
endif()
find_program(PHASETOP_CARGO cargo PATHS "$ENV{HOME}/.cargo/bin" DOC "The cargo that builds the probe")
if(NOT PHASETOP_CARGO)
    message(FATAL_ERROR "phasetop's probe is built with Rust, and cargo was not found. Install "
        "Rust, or compile the probe out with -DPHASETOP_DISABLED=ON.")
endif()

set(PHASETOP_RUST_TARGET "" CACHE STRING "Rust's name for the target, when cross-compiling")
set(rust_target "${PHASETOP_RUST_TARGET}")
if(NOT rust_target)
    execute_process(COMMAND "${PHASETOP_CARGO}" -vV OUTPUT_VARIABLE about COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX REPLACE ".*\nhost: ([^\n]+).*" "\\1" rust_target "${about}")
endif()

set(cargo_folder "${PROJECT_BINARY_DIR}/cargo")
if(IS_ABSOLUTE "$ENV{CARGO_TARGET_DIR}")
    set(cargo_folder "$ENV{CARGO_TARGET_DIR}")
endif()
set(built "${cargo_folder}/${rust_target}/c-kit/libphasetop_c")

# Cargo runs only when a source has changed, so `sudo make install` needs no Rust. It cannot reach
# make's job server, and would warn about that.
add_custom_command(OUTPUT "${built}.a"
    COMMAND "${CMAKE_COMMAND}" -E env --unset=MAKEFLAGS --unset=MFLAGS
        "${PHASETOP_CARGO}" rustc --locked --package phasetop-c --crate-type staticlib
        --profile c-kit --target ${rust_target} --target-dir "${cargo_folder}"
    COMMAND "${CMAKE_COMMAND}" -E touch_nocreate "${built}.a"
    DEPENDS "${workspace}/Cargo.toml" "${workspace}/Cargo.lock"
    DEPFILE "${built}.d"
    WORKING_DIRECTORY "${workspace}"
    COMMENT "Compiling the phasetop probe with cargo"
    USES_TERMINAL VERBATIM)

# Link-time optimisation has put all of the probe in the member that defines phasetop_init. Section
# groups are removed, since a linker that kept another library's copy of a group would leave this
# object's references to it, which are local, undefined.
set(probe_object "${PROJECT_BINARY_DIR}/phasetop_c.o")
add_custom_command(OUTPUT "${probe_object}"
    COMMAND "${CMAKE_LINKER}" -r --undefined=phasetop_init "${built}.a" -o linked.o
    COMMAND "${CMAKE_OBJCOPY}" --wildcard --keep-global-symbol=phasetop_* --strip-debug
        --remove-section=.group --remove-section=.llvm* linked.o "${probe_object}"
    DEPENDS "${built}.a"
    BYPRODUCTS linked.o
    COMMENT "Hiding all of the probe's symbols but phasetop_*"
    VERBATIM)
add_custom_target(phasetop_object DEPENDS "${probe_object}")
