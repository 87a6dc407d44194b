//! How a command's processes are watched.

#[derive(Clone, Copy, Debug, Default)]
pub struct JobOptions {
    /// Each fork and exec of a command that we start is traced.
    pub traces_every_process: bool,
    /// Each cargo under a command that we start turns on rustc's timers, in a folder of its own.
    pub times_passes: bool,
    /// Each clang, and each rustc under cargo, loads the plugin that shows LLVM's passes.
    pub shows_llvm: bool,
    pub arguments: Arguments,
}

/// What becomes of the arguments of watched processes, which may hold secrets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Arguments {
    /// The live screen shows them. Everything else gets only the known files and targets among them.
    #[default]
    ScreenOnly,
    /// They go into recordings and reports too.
    Kept,
    /// They are shown nowhere, not even those that a recording holds.
    Hidden,
}
