//! What the help says beside the flags' own lines: the question that each flag answers, and each
//! command's common flags and examples.

/// The headings of `--help` and of the list of flags, each with its flags' long names, in order.
#[rustfmt::skip]
pub const TOPICS: &[(&str, &[&str])] = &[
    ("What to watch", &["pid", "name", "seconds"]),
    ("What to compare", &["old", "new", "runs", "warmup", "prepare", "save", "baseline"]),
    ("Where the result goes", &["format", "json", "markdown", "html", "output", "listen", "record", "max-size", "ascii"]),
    ("Which functions are slow", &["top", "sort", "phase", "kind", "group", "timing-focus", "verbose-focus"]),
    ("Which code takes the time", &["stacks", "stack-rate", "stack-method", "llvm"]),
    ("Why a build is slow", &["forecast", "passes", "every-process"]),
    ("Which part to show", &["from", "until", "timing", "timing-funcs", "memory", "time-passes", "summary", "suppress-zero"]),
    ("When to fail, as in CI", &["budget", "check-names", "fail-over", "noise-floor", "measure", "only", "ignore"]),
    ("Who sees a command's arguments", &["keep-arguments", "hide-arguments"]),
    ("How to read another tool's trace", &["function-from", "phase-from"]),
    ("Which memory is hot or cold", &[
        "memprof-lifetime-access-density-cold-threshold",
        "memprof-ave-lifetime-cold-threshold",
        "memprof-min-ave-lifetime-access-density-hot-threshold",
        "memprof-use-hot-hints",
    ]),
];

/// What the help of one command is made of.
pub struct CommandGuide {
    pub name: &'static str,
    /// The long names of the flags that `-h` shows, and that `--help` begins with.
    pub common: &'static [&'static str],
    /// Each line fits in 80 columns. `-h` shows the first few.
    pub examples: &'static str,
    /// What `--help` ends with, if anything.
    pub notes: &'static str,
}

pub const PROGRAM: CommandGuide = CommandGuide {
    name: "phasetop",
    common: &["stacks", "baseline"],
    examples: "  phasetop demo                      watch a built-in compiler
  phasetop run -- make -j8           start any program or build, and watch it
  phasetop run.ptop                  replay a recording, or open a trace
  phasetop                           attach to a probed process, or wait for one
  phasetop --stacks 4182             which code a running process is in
  phasetop report -- mycc big.c      run a command to its end, then report
  phasetop diff old.ptop new.ptop    what changed between two runs",
    notes: "A program shows its own phases if it starts the probe: \
        `phasetop_probe::init()` in Rust, with that crate's feature `enabled`, \
        `phasetop_init` in C and C++, and `phasetop.init()` in Python. \
        Builds, --stacks and --llvm need no probe.\n\n\
        Exit status: that of a command that failed; else 0 for success, 1 if a check failed, \
        and 2 for bad usage or unreadable input.",
};

/// In the order of the list of commands.
pub const COMMANDS: &[CommandGuide] = &[
    CommandGuide {
        name: "run",
        common: &["record", "stacks", "llvm", "baseline", "budget"],
        examples: "  phasetop run -- make -j8                  a build's jobs and critical path
  phasetop run --stacks -- python3 etl.py   the lines that take the time
  phasetop run --record a.ptop -- mycc a.c  watch it, and keep the run
  phasetop run --llvm -- clang -O2 -c a.c   the function that LLVM is working on",
        notes: "",
    },
    CommandGuide {
        name: "demo",
        common: &["seconds", "stacks", "ascii"],
        examples: "  phasetop demo                        press ? for the keys, and q to quit
  phasetop demo --stacks --seconds 20  with the code that takes the time",
        notes: "",
    },
    CommandGuide {
        name: "cargo",
        common: &["record", "passes", "llvm", "stacks", "baseline", "forecast"],
        examples: "  phasetop cargo build --release         crates, and the critical path
  phasetop cargo --record b.ptop build   watch it, and keep the run
  phasetop cargo check --passes          with the time of each of rustc's passes",
        notes: "phasetop's flags may also follow a command that builds. \
            What follows `--`, or a plugin's or an alias's name, is left to cargo.",
    },
    CommandGuide {
        name: "list",
        common: &[],
        examples: "  phasetop list    then attach with `phasetop PID` or `phasetop NAME`",
        notes: "",
    },
    CommandGuide {
        name: "report",
        common: &["json", "markdown", "output", "top", "phase", "stacks", "baseline", "budget"],
        examples: "  phasetop report -- make -j8                    a command, at its end
  phasetop report --stacks 4182                  a running process, and its code
  phasetop report --json --top 0 run.ptop        all that a recording holds
  phasetop report --timing-focus=main -- mycc    one function's phases
  phasetop report --forecast 16 -- ninja         would 16 cores be faster?
  phasetop report --from 2s --until 3s run.ptop  only one second of a run
  phasetop report --budget rss=2GiB -- mycc      fail if it takes more memory",
        notes: "",
    },
    CommandGuide {
        name: "record",
        common: &["output", "max-size", "stacks", "llvm", "budget"],
        examples: "  phasetop record -o run.ptop -- make -j8          a command, to its end
  phasetop record -o run.ptop mycc                 a process, until Ctrl-C
  ssh host phasetop record -o - mycc | phasetop -  watch another machine",
        notes: "",
    },
    CommandGuide {
        name: "export",
        common: &["format", "output", "listen", "stacks", "from", "until"],
        examples: "  phasetop export -o run.html run.ptop                   a page to share
  phasetop export --format chrome -o a.json -- make -j8  a trace for Perfetto
  phasetop export --format prometheus --listen 9464      serve every probe",
        notes: "",
    },
    CommandGuide {
        name: "diff",
        common: &["old", "new", "runs", "save", "fail-over", "json", "markdown"],
        examples: "  phasetop diff old.ptop new.ptop                   one pair, noise included
  phasetop diff --runs 10 --old './a x.c' --new './b x.c' --fail-over 10
  phasetop diff --old main-*.ptop --new pr-*.ptop   several recordings a side
  phasetop diff runs --measure cpu --only 'Parse*'  what `--save runs` kept",
        notes: "Exit status: 0 if the check passed or is inconclusive, 1 if it failed, and 2 for \
            bad usage or unreadable input. A run that fails gives its own status, or 2 in place of 1.",
    },
    CommandGuide {
        name: "completions",
        common: &[],
        examples: "  source <(phasetop completions bash)    in ~/.bashrc
  source <(phasetop completions zsh)     in ~/.zshrc, after compinit
  phasetop completions fish | source     in ~/.config/fish/config.fish",
        notes: "",
    },
];
