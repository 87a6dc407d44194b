//! The flags that an output has no use for, and why. To give one is an error, which is known before
//! any source is opened. Whether a run has what a flag asks for is found out by `Selection::unmet`.

use clap::Arg;

#[derive(Clone, Copy, Debug)]
pub struct NoEffect {
    /// Long names. One that ends in a hyphen stands for all that begin with it.
    flags: &'static [&'static str],
    /// It follows the words "--FLAG has no effect".
    pub reason: &'static str,
}

impl NoEffect {
    const fn new(flags: &'static [&'static str], reason: &'static str) -> Self {
        Self { flags, reason }
    }

    pub fn covers(&self, flag: &Arg) -> bool {
        let name = flag.get_long().unwrap_or_default();
        self.flags.iter().any(|&own| own == name || (own.ends_with('-') && name.starts_with(own)))
    }
}

/// Keeps the flags that a command always refuses out of its help.
pub fn hide(refused: &'static [NoEffect]) -> impl Fn(Arg) -> Arg {
    |flag| if refused.iter().any(|one| one.covers(&flag)) { flag.hide(true) } else { flag }
}

const OF_FUNCTIONS: &[&str] = &["top", "sort", "kind", "group", "phase"];
const OF_TABLES: &[&str] = &["forecast", "baseline", "summary", "suppress-zero", "memprof-"];
const OF_FOCUS: &[&str] = &["timing-focus"];

const WHOLE_RUN: &str = "on a recording, which holds the whole run: give it when you open the file";
pub const RECORD: &[NoEffect] = &[
    NoEffect::new(OF_FUNCTIONS, WHOLE_RUN),
    NoEffect::new(OF_TABLES, WHOLE_RUN),
    NoEffect::new(&["from", "until"], WHOLE_RUN),
];

pub const DIFF: &[NoEffect] = &[
    NoEffect::new(&["sort"], "on a comparison, which ranks rows by their change: see --measure"),
    NoEffect::new(&["forecast"], "on a comparison, which holds only what was measured"),
    NoEffect::new(&["baseline"], "on a comparison, whose baseline is the old side"),
];

pub const DEMO: &[NoEffect] = &[NoEffect::new(&["forecast"], "on the demo, which is not a build")];

/// These change nothing in the demo, which is one process with no arguments to speak of. They are
/// only kept out of its help.
pub const DEMO_UNUSED: &[NoEffect] = &[NoEffect::new(
    &["kind", "every-process", "passes", "llvm", "keep-arguments", "hide-arguments", "memprof-"],
    "on the demo",
)];

/// These hold for every export but the page.
pub const FOR_OTHER_TOOLS: &[NoEffect] = &[
    NoEffect::new(OF_TABLES, "in this format, which has no tables: --format html has them"),
    NoEffect::new(&["verbose-focus"], "in this format, which has no verbose lines"),
];

const EVERY_SPAN: &str = "on a Chrome trace, which holds every span and no list of functions";
pub const CHROME: &[NoEffect] =
    &[NoEffect::new(OF_FUNCTIONS, EVERY_SPAN), NoEffect::new(OF_FOCUS, EVERY_SPAN)];

const SAME_SERIES: &str =
    "on Prometheus's series, which must be the same at every scrape: select among them in a query";
pub const PROMETHEUS: &[NoEffect] =
    &[NoEffect::new(OF_FUNCTIONS, SAME_SERIES), NoEffect::new(OF_FOCUS, SAME_SERIES)];

pub const FOLDED_IN_FULL: NoEffect =
    NoEffect::new(&["sort"], "on folded stacks without --top, since their lines have no order");

const NO_LIST: &str = "since the sections that are asked for have no list of functions";
pub const WITHOUT_FUNCTIONS: NoEffect = NoEffect::new(&["kind", "group", "phase"], NO_LIST);
pub const WITHOUT_RANKING: NoEffect = NoEffect::new(&["sort"], NO_LIST);
pub const WITHOUT_LISTS: NoEffect = NoEffect::new(&["top"], NO_LIST);
pub const WITHOUT_COUNTERS: NoEffect = NoEffect::new(
    &["suppress-zero"],
    "since the sections that are asked for have no counters: add --summary",
);

/// It holds for `--kind file` with a command.
pub const WITHOUT_FILES: NoEffect =
    NoEffect::new(&["kind"], "on a command, since only a folder of clang's traces has files");

/// This does not hold on the screen, where a key starts the sampling.
pub const WITHOUT_STACKS: NoEffect = NoEffect::new(&["stack-"], "without --stacks");
