//! Runs rustc with its timers on, and sorts its standard error: the timers' lines go to the
//! journal, and the rest goes on to cargo.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{ChildStderr, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Sender};
use std::{env, thread};

use memchr::memmem;
use phasetop_ledger::Nanos;
use serde::Deserialize;

use super::differences::BootstrapCheck;
use super::job_log::JobLog;
use super::journal::{Job, JobEvent};

/// The start of the mark that tells a real compilation from a cache's replay of an earlier one.
const MARK_PREFIX: &str = "phasetop_run_";

/// Returns rustc's status, and the reason if `check` says that the result cannot be kept. In that
/// case cargo has not been told of any compiled code, and the crate must be compiled again.
pub fn run(
    mut command: Command,
    job: Job,
    check: Option<&BootstrapCheck>,
    journal: &File,
) -> io::Result<(ExitStatus, Option<String>)> {
    let mark = (!job.has_direct_timers).then(|| ask_to_print_mark(&mut command));
    let (log, mut process) = JobLog::spawn(command.stderr(Stdio::piped()), job, journal)?;
    let output = process.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?;
    // Passes are placed by when their lines arrive, so the reading must not wait for the check.
    let difference = thread::scope(|scope| {
        let (sender, lines) = mpsc::channel();
        let log = &log;
        scope.spawn(move || take_timers(output, mark, log, &sender));
        forward(lines.into_iter(), check)
    });
    Ok((log.wait(&mut process)?, difference))
}

/// Makes rustc print a mark that no other run has, and returns the mark.
///
/// A cache such as sccache replays the output of an earlier compilation, timers and all. rustc
/// starts by quoting any directive in `RUSTC_LOG` that it cannot parse, and that variable is no
/// part of a cache's key. So the mark comes back only if rustc has really run.
fn ask_to_print_mark(command: &mut Command) -> String {
    let now = Nanos::since_epoch().unwrap_or_default().0;
    let mark = format!("{MARK_PREFIX}{}_{now}=mark", std::process::id());
    let filter = env::var("RUSTC_LOG").unwrap_or_else(|_| "warn".into());
    command.env("RUSTC_LOG", format!("{filter},{mark}"));
    mark
}

/// Writes the timers' lines to the journal, and sends all other output on. If a mark is awaited,
/// timers that come without it are those of another compilation, and are dropped.
fn take_timers(
    output: ChildStderr,
    mut awaited_mark: Option<String>,
    log: &JobLog<'_>,
    other_output: &Sender<Vec<u8>>,
) {
    let (mut output, mut line, mut has_dropped) = (BufReader::new(output), Vec::new(), false);
    let quoted_mark = format!("ignoring `{MARK_PREFIX}");
    while output.read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        if line.starts_with(quoted_mark.as_bytes()) {
            awaited_mark.take_if(|mark| memmem::find(&line, mark.as_bytes()).is_some());
        } else {
            let (rest, timer) = split_off_timer(&line);
            match timer {
                Some(_) if awaited_mark.is_some() => has_dropped = true,
                Some(timer) => log.write(JobEvent::Timer(timer.into())),
                None => {}
            }
            // Within a diagnostic's text, these quotes would be escaped.
            if memmem::find(rest, br#""emit":"metadata""#).is_some() {
                log.write(JobEvent::MetadataWritten);
            }
            if !rest.is_empty() {
                let _ = other_output.send(rest.into());
            }
        }
        line.clear();
    }
    if has_dropped {
        let text = "a crate's passes are not timed: your rustc wrapper took it from a cache";
        log.write(JobEvent::Warning(text.into()));
    }
}

/// A timer may share its line with unfinished output of a macro or of another thread.
fn split_off_timer(line: &[u8]) -> (&[u8], Option<&str>) {
    let found = memmem::rfind(line, br#"time: {"pass":""#).and_then(|at| {
        let timer = str::from_utf8(&line[at..]).ok()?.trim_end();
        (timer.contains(r#","rss_end":"#) && timer.ends_with('}')).then_some((at, timer))
    });
    found.map_or((line, None), |(at, timer)| (&line[..at], Some(timer)))
}

/// The fields that we need of rustc's messages to cargo, which are lines of JSON.
#[derive(Deserialize)]
struct CompilerMessage {
    /// A file that rustc has finished. The first is the dep-info file.
    artifact: Option<String>,
    code: Option<DiagnosticCode>,
}

#[derive(Deserialize)]
struct DiagnosticCode {
    code: String,
}

/// Copies rustc's output to cargo, and stops with the reason once the result cannot be kept.
///
/// Diagnostics wait until the check has been made. After that nothing waits, because cargo starts
/// a crate's dependents as soon as it hears that the metadata is written.
fn forward(lines: impl Iterator<Item = Vec<u8>>, check: Option<&BootstrapCheck>) -> Option<String> {
    let print = |bytes: &[u8]| _ = io::stderr().write_all(bytes);
    let (mut pending_check, mut held) = (check, Vec::new());
    for line in lines {
        let Some(message) =
            check.and_then(|_| serde_json::from_slice::<CompilerMessage>(&line).ok())
        else {
            print(&line);
            continue;
        };
        // E0725 is a feature that `-Zallow-features` forbids.
        if message.code.is_some_and(|it| matches!(&*it.code, "E0725" | "stable_features")) {
            return Some("it has `#![feature]`, which a stable compiler refuses".into());
        }
        if let Some(check) = pending_check.take_if(|_| message.artifact.is_some()) {
            match check.difference() {
                Ok(None) => {}
                Ok(difference) => return difference,
                Err(error) => return Some(format!("its dep-info file cannot be read: {error}")),
            }
        }
        held.extend(line);
        if pending_check.is_none() {
            print(&std::mem::take(&mut held));
        }
    }
    // No artifact was announced: rustc has failed early, or the user's wrapper hides its output.
    let difference = pending_check.and_then(|check| check.difference().ok()?);
    if difference.is_none() {
        print(&held);
    }
    difference
}

#[test]
fn only_timer_lines_are_taken() {
    let timer = r#"time: {"pass":"link","time":0.1,"rss_start":null,"rss_end":null}"#;
    assert_eq!(
        split_off_timer(format!("a macro's {timer}\n").as_bytes()),
        (&b"a macro's "[..], Some(timer))
    );
    let diagnostic = format!("{}\n", serde_json::json!({ "message": timer }));
    assert_eq!(split_off_timer(diagnostic.as_bytes()), (diagnostic.as_bytes(), None));
}
