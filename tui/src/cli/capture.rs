//! The flags that say what is captured of a live source: jobs, their arguments, and stacks.

use clap::Args;
use phasetop_model::build::{Arguments, JobOptions};
use phasetop_model::profile::{SamplingMethod, SamplingOptions};

use super::values::one_of;

pub const PASSES_HELP: &str = "Time rustc's passes. That sets RUSTC_BOOTSTRAP and changes every \
    artefact, so cargo builds into target/phasetop-passes";
pub const LLVM_HELP: &str = "Show the function and the pass that LLVM is in (Linux). It loads a \
    plugin: into clang by CCC_OVERRIDE_OPTIONS, and into rustc by RUSTC_BOOTSTRAP, so cargo builds \
    into target/phasetop-llvm";

#[derive(Clone, Copy, Debug, Args)]
pub struct JobArgs {
    /// Miss no process of a command, by tracing it (Linux). gdb, strace, LeakSanitizer and setuid
    /// then fail, and a signal that it ignores can delay a timeout or cut a large write short
    #[arg(long)]
    pub every_process: bool,
    #[arg(long, help = PASSES_HELP)]
    pub passes: bool,
    #[arg(long, help = LLVM_HELP)]
    pub llvm: bool,
    #[command(flatten)]
    pub arguments: ArgumentArgs,
}

impl From<JobArgs> for JobOptions {
    fn from(args: JobArgs) -> Self {
        Self {
            traces_every_process: args.every_process,
            times_passes: args.passes,
            shows_llvm: args.llvm,
            arguments: args.arguments.into(),
        }
    }
}

#[derive(Clone, Copy, Debug, Args)]
pub struct ArgumentArgs {
    /// Put whole command lines, with any secrets in them, into reports and recordings; the files
    /// that are written can then be read only by you
    #[arg(long)]
    pub keep_arguments: bool,
    /// Show only each program's name, also on the screen and from a recording that holds more
    #[arg(long, conflicts_with = "keep_arguments")]
    pub hide_arguments: bool,
}

impl From<ArgumentArgs> for Arguments {
    fn from(args: ArgumentArgs) -> Self {
        match args {
            ArgumentArgs { keep_arguments: true, .. } => Self::Kept,
            ArgumentArgs { hide_arguments: true, .. } => Self::Hidden,
            _ => Self::ScreenOnly,
        }
    }
}

#[derive(Clone, Copy, Debug, Args)]
pub struct StackArgs {
    /// Sample stacks, to see which functions and lines take the time, also in Python. It needs no probe (Linux)
    #[arg(long)]
    pub stacks: bool,
    /// Samples a second, of each thread
    #[arg(long, value_name = "HZ", default_value_t = SamplingOptions::default().rate)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub stack_rate: u32,
    /// How a stack is taken. ptrace stops the thread, which can cut a large read or write short
    #[arg(long, value_name = "METHOD", ignore_case = true, default_value = "auto")]
    #[arg(value_parser = one_of(SamplingMethod::ALL, SamplingMethod::describe))]
    pub stack_method: SamplingMethod,
}

impl From<StackArgs> for SamplingOptions {
    fn from(args: StackArgs) -> Self {
        Self {
            is_on: args.stacks,
            rate: args.stack_rate,
            method: args.stack_method,
            duration: None,
        }
    }
}
