//! The table of sources.

use std::fs;

use phasetop_tests::{Ran, Sandbox, example, phasetop_binary};
use serde_json::Value;

pub struct Source {
    pub name: &'static str,
    origin: Origin,
    /// The lists and objects of the JSON report that must have rows, so that no check passes on nothing.
    pub topics: &'static [&'static str],
    /// What has no meaning for this source (`range`, `budget` or a format), and the reason that is given.
    refusals: &'static [(&'static str, &'static str)],
}

enum Origin {
    /// The arguments of `phasetop record`, as a shell reads them, and the files that they need.
    Recorded(&'static str, &'static [(&'static str, &'static str)]),
    /// A file under `tests/`.
    File(&'static str),
    /// A folder with copies of these files.
    Folder(&'static [&'static str]),
}

const MAKEFILE: &[(&str, &str)] = &[(
    "Makefile",
    "app: a.o b.o\n\tsleep 0.3; touch $@\na.o:\n\tsleep 0.3; touch $@\nb.o:\n\tsleep 0.5; touch $@\n",
)];

const PACKAGE: &[(&str, &str)] = &[
    ("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n[workspace]"),
    ("src/lib.rs", "pub fn one() -> u8 { 1 }"),
    ("src/main.rs", "fn main() { println!(\"{}\", app::one()) }"),
];

const OF_SPANS: &[&str] = &["phases", "functions"];
const OF_BUILDS: &[&str] = &["phases", "functions", "jobs", "critical_path"];

const NO_MOMENTS: &str = "a log does not say when its phases ran";
const OF_LOGS: &[(&str, &str)] = &[("range", NO_MOMENTS), ("chrome", NO_MOMENTS)];
const NO_TIMES: &str = "a memory profile has no times";

const fn source(name: &'static str, origin: Origin, topics: &'static [&'static str]) -> Source {
    Source { name, origin, topics, refusals: &[] }
}

use Origin::{File, Folder, Recorded};

/// Ninja and stacks are read from frozen recordings, since a machine may have no ninja, and may
/// allow neither perf events nor ptrace.
pub const SOURCES: &[Source] = &[
    source("cargo", Recorded("-- cargo build", PACKAGE), OF_BUILDS),
    source("cargo with passes", Recorded("--passes -- cargo build", PACKAGE), OF_BUILDS),
    source("cargo of the first release", File("frozen/v1-cargo.ptop"), OF_SPANS),
    source("probe", Recorded("-- $EXAMPLES/workload pipeline", &[]), OF_SPANS),
    source(
        "several processes",
        Recorded("-- sh -c 'for f in a b; do $EXAMPLES/one_file $f & done; $EXAMPLES/needs'", &[]),
        &["phases", "functions", "counters", "critical_path"],
    ),
    source(
        "allocations",
        Recorded("-- $EXAMPLES/allocations handover 2000", &[]),
        &["allocations"],
    ),
    source("locks", Recorded("-- $EXAMPLES/pipeline 40", &[]), &["resources", "gauges"]),
    source("contended locks", File("frozen/v1-waits.ptop"), &["resources", "conflicts"]),
    source("sizes", File("frozen/v1-sizes.ptop"), &["phases", "functions", "growth"]),
    source("progress", File("frozen/v1-progress.ptop"), &["functions", "progress"]),
    source("make", Recorded("-- make -j2", MAKEFILE), OF_BUILDS),
    source("ninja", File("frozen/v1-build.ptop"), &["jobs", "critical_path", "kills"]),
    source("stacks", File("frozen/v1-stacks.ptop"), &["phases", "symbols"]),
    source("lines and the peak", File("frozen/v1-lines.ptop"), &["symbols", "held_at_peak"]),
    source("clang trace", File("fixtures/traces/optimizer.clang14.json"), OF_SPANS),
    source("clang folder", Folder(&["optimizer.clang14.json", "add.clang23.g0.json"]), OF_SPANS),
    source("Chrome trace", File("fixtures/traces/node20.json.gz"), &["phases"]),
    source("ninja log", File("fixtures/traces/restat.v5.ninja_log"), OF_SPANS),
    source("self-profile", File("fixtures/traces/tiny.rustc195.mm_profdata.gz"), &["phases"]),
    Source {
        refusals: OF_LOGS,
        ..source("GCC's report", File("fixtures/traces/make.gcc12.time-report.txt"), OF_SPANS)
    },
    Source {
        refusals: OF_LOGS,
        ..source("rustc's passes", File("fixtures/traces/cargo-ws.time-passes.txt"), &["phases"])
    },
    Source {
        refusals: &[
            ("range", NO_TIMES),
            ("budget", NO_TIMES),
            ("chrome", NO_TIMES),
            ("folded", NO_TIMES),
            ("prometheus", NO_TIMES),
        ],
        ..source("MemProf", File("fixtures/traces/raw.llvm22.memprof.txt"), &["allocations"])
    },
];

/// A source that has been recorded, once for all of its cells.
pub struct Run {
    pub source: &'static Source,
    pub sandbox: Sandbox,
    pub path: String,
    /// The JSON report of all of it.
    pub whole: Value,
}

impl Run {
    pub fn of(source: &'static Source) -> Self {
        let sandbox = Sandbox::default();
        let path = source.origin.make(&sandbox);
        let mut run = Self { source, sandbox, path, whole: Value::Null };
        run.whole = run.json(&[&run.path]);
        run
    }

    pub fn named(name: &str) -> Self {
        Self::of(SOURCES.iter().find(|source| source.name == name).unwrap())
    }

    /// Runs phasetop with these words, which spaces separate, and then those of `view`. No table is
    /// cut to fit a width.
    pub fn call(&self, words: &str, view: &[&str]) -> Ran {
        let mut command = self.sandbox.command(phasetop_binary());
        Ran::of(command.args(words.split_whitespace()).args(view).env("COLUMNS", "5000"))
    }

    #[track_caller]
    pub fn output(&self, words: &str, view: &[&str]) -> String {
        self.call(words, view).expect_status(0).stdout
    }

    #[track_caller]
    pub fn json(&self, view: &[&str]) -> Value {
        self.call("report --json --top 0", view).expect_status(0).json()
    }

    /// Whether the source's row says that `what` has no meaning. If so, the call must say why.
    #[track_caller]
    pub fn refuses(&self, what: &str, words: &str, view: &[&str]) -> bool {
        let refusal = self.source.refusals.iter().find(|(refused, _)| *refused == what);
        refusal.inspect(|(_, reason)| assert_refused(self.call(words, view), reason)).is_some()
    }
}

#[track_caller]
pub fn assert_refused(ran: Ran, reason: &str) {
    assert!(ran.status == Some(2) && ran.stderr.contains(reason), "not `{reason}`: {ran:#?}");
}

impl Origin {
    /// Gives the path of the file or the folder.
    fn make(&self, sandbox: &Sandbox) -> String {
        const HERE: &str = env!("CARGO_MANIFEST_DIR");
        match *self {
            File(path) => format!("{HERE}/{path}"),
            Folder(traces) => {
                let folder = sandbox.path().join("build");
                fs::create_dir(&folder).unwrap();
                for trace in traces {
                    fs::copy(format!("{HERE}/fixtures/traces/{trace}"), folder.join(trace))
                        .unwrap();
                }
                "./build".into()
            }
            Recorded(arguments, files) => {
                for (name, text) in files {
                    let path = sandbox.path().join(name);
                    fs::create_dir_all(path.parent().unwrap()).unwrap();
                    fs::write(path, text).unwrap();
                }
                let mut shell = sandbox.command("sh");
                shell.arg("-c").arg(format!("\"$PHASETOP\" record -o run.ptop {arguments}"));
                shell.env("PHASETOP", phasetop_binary()).env("EXAMPLES", example("."));
                // These belong to the build that runs the test.
                for key in ["RUSTC_WRAPPER", "RUSTFLAGS", "CARGO_TARGET_DIR", "MAKEFLAGS"] {
                    shell.env_remove(key);
                }
                Ran::of(&mut shell).expect_status(0);
                "./run.ptop".into()
            }
        }
    }
}
