//! The wrapper that cargo calls for rustc. It adds the instruments, and writes to the journal.

use std::env;
use std::ffi::OsString;
use std::io;
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result};

use super::job_log::JobLog;
use super::journal::{JobEvent, Journal};
use super::links::WrapperLink;
use super::{folders, handover, timed, toolchain};
use crate::llvm;
use crate::rustc_call::{CargoCall, CargoJob, JobKind};

pub fn run(link: &WrapperLink, words: &[OsString]) -> Result<ExitStatus> {
    let user_wrapper = link.settings.replaced.iter().map(|path| path.clone().into_os_string());
    let whole: Vec<OsString> = user_wrapper.chain(words.iter().cloned()).collect();
    let (program, arguments) = whole.split_first().context("no compiler is named")?;
    let plain_command = || {
        let mut command = Command::new(program);
        command.args(arguments);
        // sccache makes every `CARGO_*` variable a part of its key, and ours differ in each build.
        for (name, value) in &link.settings.replaced_variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    };
    let call = CargoCall::new(words).with_environment(env::vars_os());
    let status = match JobKind::of(&call).filter(|kind| kind.is_rustc()) {
        Some(kind) => compile(plain_command, &call, CargoJob::new(kind, &call), link),
        None => handover::pass_through(plain_command()),
    };
    status.with_context(|| format!("cannot run `{}`", program.display()))
}

fn compile(
    plain_command: impl Fn() -> Command,
    call: &CargoCall,
    job: CargoJob,
    link: &WrapperLink,
) -> io::Result<ExitStatus> {
    let (journal, mut command) = (Journal::open(&link.run_folder), plain_command());
    let instruments = &link.settings.instruments;
    // A cargo that another has started inherits this wrapper, but may have its own target folder.
    // Checking here, for each crate, is what keeps the instruments' effects from plain builds.
    let added = match call.output_folder().is_some_and(folders::is_ours) {
        true => toolchain::add_options(&mut command, instruments, call, &link.run_folder),
        false => Err("it is built in a folder that plain cargo uses too".into()),
    };
    match added {
        // Without the timers, the job is seen from outside, as in a plain build.
        Ok(()) if !instruments.times_passes => handover::pass_through(command),
        Err(reason) if !instruments.times_passes => {
            llvm::warn(&link.run_folder, &format!("a crate shows no passes: {reason}"));
            handover::pass_through(plain_command())
        }
        Ok(()) => {
            let is_direct = link.settings.replaced.is_none() && call.compiler().len() == 1;
            timed::run(command, call, job, is_direct, &journal)
        }
        Err(reason) => {
            let (log, mut process) =
                JobLog::spawn(&mut plain_command(), call, job, false, &journal)?;
            log.write(JobEvent::Warning(format!("a crate's passes are not timed: {reason}")));
            log.wait(&mut process)
        }
    }
}
