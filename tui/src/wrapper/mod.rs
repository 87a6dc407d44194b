//! Under `phasetop cargo`, cargo calls phasetop's executable in place of rustc and rustdoc.
//!
//! This wrapper runs the real program, and writes to the build's journal how long it took. For
//! rustc it also turns the pass timers on. A journal that cannot be written never fails a build.

mod call;
mod differences;
mod job;
mod job_log;
pub mod journal;
mod memo;
mod timed;
mod toolchain;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use call::Call;
use job_log::JobLog;
use journal::{Job, JobEvent, Role, Settings};

/// Does the wrapper's work if cargo started this process as one, and otherwise returns `None`.
pub fn run_as_wrapper() -> Option<ExitCode> {
    let mut words = std::env::args_os();
    let link = PathBuf::from(words.next()?);
    let role_folder = link.parent()?;
    let role = Role::ALL.into_iter().find(|role| role_folder.ends_with(role.folder()))?;
    let folder = role_folder.parent().filter(|up| up.join(journal::SETTINGS_FILE).exists())?;
    Some(run(role, folder, words.collect()).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "phasetop: {error}");
        ExitCode::FAILURE
    }))
}

fn run(role: Role, folder: &Path, words: Vec<OsString>) -> io::Result<ExitCode> {
    let settings: Settings =
        serde_json::from_slice(&fs::read(folder.join(journal::SETTINGS_FILE))?)?;
    let replaced = match role {
        Role::RustcWrapper => settings.user_wrapper.clone(),
        Role::Rustdoc => settings.user_rustdoc.clone().or_else(|| Some("rustdoc".into())),
    };
    let whole: Vec<OsString> = replaced.into_iter().map(Into::into).chain(words.clone()).collect();
    let (program, arguments) =
        whole.split_first().ok_or_else(|| io::Error::other("no compiler is named"))?;
    let plain_command = || {
        let mut command = Command::new(program);
        command.args(arguments);
        // sccache makes every `CARGO_*` variable a part of its key, and ours differ in each build.
        for (name, value) in &settings.replaced_variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    };

    let call = Call::new(&words);
    let job = match role {
        Role::RustcWrapper => job::of_rustc(&call),
        Role::Rustdoc => job::of_rustdoc(&call),
    };
    let journal = File::options().append(true).open(folder.join(journal::JOURNAL_FILE));
    let status = match (job, journal, role) {
        (Some(job), Ok(journal), Role::RustcWrapper) => {
            let is_wrapped = settings.user_wrapper.is_some() || call.compiler().len() > 1;
            let job = Job { has_direct_timers: !is_wrapped, ..job };
            compile(plain_command, &call, job, folder, &journal)
        }
        (Some(job), Ok(journal), Role::Rustdoc) => run_plain(plain_command(), job, None, &journal),
        _ => pass_through(plain_command()),
    };
    let named = |error| io::Error::other(format!("cannot run `{}`: {error}", program.display()));
    status.map(same_exit).map_err(named)
}

/// Compiles a crate with the pass timers on, unless they could change the result.
fn compile(
    plain_command: impl Fn() -> Command,
    call: &Call,
    job: Job,
    folder: &Path,
    journal: &File,
) -> io::Result<ExitStatus> {
    let mut command = plain_command();
    let check = match toolchain::turn_timers_on(&mut command, call, folder) {
        Ok(check) => check,
        Err(reason) => {
            let warning = format!("a crate's passes are not timed: {reason}");
            return run_plain(plain_command(), job, Some(warning), journal);
        }
    };
    match timed::run(command, job.clone(), check.as_ref(), journal)? {
        (status, Some(difference)) if status.code().is_some() => {
            let name = job.name.clone();
            let warning = format!(
                "`{name}` was compiled again without timers, to get plain cargo's result: {difference}"
            );
            let job = Job { name: format!("{name} (again)"), script_of: None, ..job };
            run_plain(plain_command(), job, Some(warning), journal)
        }
        (status, _) => Ok(status),
    }
}

/// Runs a command as cargo gave it, and times it as a whole.
fn run_plain(
    mut command: Command,
    job: Job,
    warning: Option<String>,
    journal: &File,
) -> io::Result<ExitStatus> {
    let job = Job { has_direct_timers: false, ..job };
    let (log, mut process) = JobLog::spawn(&mut command, job, journal)?;
    if let Some(warning) = warning {
        log.write(JobEvent::Warning(warning));
    }
    log.wait(&mut process)
}

#[cfg(unix)]
fn pass_through(mut command: Command) -> io::Result<ExitStatus> {
    Err(std::os::unix::process::CommandExt::exec(&mut command))
}

#[cfg(not(unix))]
fn pass_through(mut command: Command) -> io::Result<ExitStatus> {
    command.status()
}

/// Cargo tells the user which signal killed a compiler, so the wrapper dies of the same one.
fn same_exit(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    std::process::exit(status.code().unwrap_or(1))
}
