// What the loader and the plugin for each version of LLVM know of each other.
#pragma once

namespace llvm {
class PassBuilder;
}

/// The texts last as long as the process.
struct Compilation {
    bool is_rustc;
    /// The source file, or the crate.
    const char *source;
    /// The loader's path, as the compiler was given it.
    const char *loader;
};

/// A plugin exports one as `phasetop_llvm_plugin`.
struct Plugin {
    /// Starts the probe. It is called once, before `register_callbacks`.
    void (*start)(const Compilation &);
    void (*register_callbacks)(llvm::PassBuilder &);
};
