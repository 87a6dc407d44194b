//! The files from which the viewer builds its plugin for clang and rustc. It carries them inside
//! its executable, so `--llvm` needs neither a checkout nor Rust.
//!
//! **This crate's API is internal.** A compiler of your own includes the headers in `include/`.

/// Each file's name and text. They compile when all are in one folder.
pub const SOURCES: [(&str, &str); 6] = [
    ("loader.cpp", include_str!("../plugin/loader.cpp")),
    ("plugin.cpp", include_str!("../plugin/plugin.cpp")),
    ("plugin.h", include_str!("../plugin/plugin.h")),
    ("phasetop.h", include_str!("../include/phasetop.h")),
    ("phasetop_llvm.h", include_str!("../include/phasetop_llvm.h")),
    ("phasetop_symbols.h", include_str!("../include/phasetop_symbols.h")),
];

/// The bytes of `libphasetop_c.so`, or none on a target that has no such library.
///
/// A static viewer needs a library for the compilers' glibc, and not for its own target. Give that
/// file's absolute path in the variable `PHASETOP_C_LIBRARY` when you build one.
pub static PROBE_LIBRARY: &[u8] = phasetop_macros::c_library_bytes!();

/// This tells cargo to build the crate again when the variable changes.
const _: Option<&str> = option_env!("PHASETOP_C_LIBRARY");
