//! The programs that builds are made of, known by their names.

use phasetop_system::Program;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    /// It starts the jobs of a build.
    Scheduler,
    Ninja,
    CMake,
    Go,
    /// One of the programs in go's own folder of tools.
    GoStep,
    /// It takes the options of gcc.
    Compiler,
    Linker,
    Archiver,
    Rustc,
    Javac,
    Shell,
    Interpreter,
    /// It runs the command that follows its own options.
    Wrapper,
    /// Its last argument is the file that it writes.
    FileWriter,
    /// It takes no time worth a name, as most of a shell's own commands do.
    Trivial,
    Unknown,
}

/// The file name of a program, without its folder or `.exe`.
pub fn program_name(path: &str) -> &str {
    let name = path.rsplit(std::path::is_separator).next().unwrap_or(path);
    name.strip_suffix(".exe").unwrap_or(name)
}

impl Tool {
    pub fn of(path: &str) -> Self {
        let name = program_name(path);
        let is_in_go_folder = path.rsplit(std::path::is_separator).nth(2) == Some("tool");
        // `gcc-12` and `python3.11` have a version, and `arm-none-eabi-gcc` has a target.
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || "-.".contains(c));
        match unversioned {
            "compile" | "asm" | "link" | "cgo" | "vet" if is_in_go_folder => Self::GoStep,
            "make" | "gmake" | "bmake" | "nmake" | "mingw32-make" | "cargo" | "xargs"
            | "parallel" | "samu" | "scons" | "meson" | "just" | "ctest" | "msbuild"
            | "MSBuild" | "xcodebuild" | "dune" | "cabal" => Self::Scheduler,
            "ninja" | "ninja-build" => Self::Ninja,
            "cmake" => Self::CMake,
            "go" => Self::Go,
            "javac" => Self::Javac,
            "rustdoc" | "clippy-driver" => Self::Rustc,
            "sh" | "bash" | "dash" | "ash" | "ksh" | "zsh" => Self::Shell,
            "python" | "pypy" | "perl" | "ruby" | "node" | "lua" | "php" | "tclsh" => {
                Self::Interpreter
            }
            "env" | "nice" | "ionice" | "time" | "timeout" | "nohup" | "stdbuf" | "setsid"
            | "exec" | "command" | "ccache" | "sccache" | "distcc" | "icecc" | "libtool"
            | "fakeroot" | "taskset" | "chrt" | "numactl" | "setarch" | "prlimit" | "eatmydata" => {
                Self::Wrapper
            }
            "touch" | "cp" | "mv" | "ln" | "install" | "tee" => Self::FileWriter,
            "cd" | "echo" | "printf" | "test" | "[" | ":" | "true" | "false" | "set" | "export"
            | "exit" | "read" | "wait" | "trap" | "for" | "case" | "mkdir" | "rm" => Self::Trivial,
            "clang-cl" | "cl" => Self::Compiler,
            "ld.lld" | "ld.gold" | "ld.bfd" | "ld.mold" | "lld-link" | "collect" => Self::Linker,
            _ => match unversioned.rsplit('-').next().unwrap_or_default() {
                "gcc" | "g++" | "cc" | "c++" | "clang" | "clang++" | "cc1plus" | "gfortran"
                | "as" | "flang" | "nvcc" | "tcc" | "icx" | "icpx" | "emcc" | "em++" | "nasm" => {
                    Self::Compiler
                }
                "ld" | "lld" | "mold" => Self::Linker,
                "ar" => Self::Archiver,
                "rustc" => Self::Rustc,
                _ => Self::Unknown,
            },
        }
    }
}

/// Whether a process is an interpreter that serves its parent, as the workers and the helpers of
/// Python's pools do. It is either a fork, or a new interpreter that runs the pool's own code.
pub fn is_pool_worker(program: &Program) -> bool {
    const POOL_MODULES: [&str; 4] =
        ["multiprocessing.", "multiprocess.", "joblib.externals.loky.", "loky."];
    let runs_pool = program.words.windows(2).any(|pair| {
        let module = match pair[0].as_str() {
            // Recent versions of the fork server import `sys` first.
            "-c" => pair[1].trim_start_matches("import sys; ").strip_prefix("from "),
            "-m" => Some(pair[1].as_str()),
            _ => None,
        };
        module.is_some_and(|module| POOL_MODULES.iter().any(|start| module.starts_with(start)))
    });
    let mut names = program.words.first().into_iter().chain([&program.executable]);
    (program.is_fork || runs_pool) && names.any(|name| Tool::of(name) == Tool::Interpreter)
}

/// How many jobs at once a build tool's command line asks for.
pub fn given_slots(words: &[String]) -> Option<u32> {
    let is_xargs = program_name(words.first()?) == "xargs";
    let options: &[&str] = if is_xargs { &["-P"] } else { &["-j", "--jobs", "--parallel"] };
    let value_at = |index: usize| {
        let rest = options.iter().find_map(|option| words[index].strip_prefix(option))?;
        let value = if rest.is_empty() { words.get(index + 1)? } else { rest };
        value.trim_start_matches('=').parse().ok()
    };
    (1..words.len()).rev().find_map(value_at).filter(|&slots| slots > 0)
}
