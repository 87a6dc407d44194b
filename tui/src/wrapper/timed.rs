//! Runs rustc with its timers on, and sorts its standard error: the timers' lines go to the
//! journal, and the rest goes on to cargo.

use std::env;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{ChildStderr, Command, ExitStatus, Stdio};

use memchr::memmem;
use phasetop_ledger::Nanos;

use super::job_log::JobLog;
use super::journal::{JobEvent, Journal};
use crate::rustc_call::{CargoCall, CargoJob};

/// The start of the mark that tells a real compilation from a cache's replay of an earlier one.
const MARK_PREFIX: &str = "phasetop_run_";

/// `is_direct` says that `command` is rustc itself, and not another wrapper.
pub fn run(
    mut command: Command,
    call: &CargoCall,
    job: CargoJob,
    is_direct: bool,
    journal: &Journal,
) -> io::Result<ExitStatus> {
    let mark = (!is_direct).then(|| ask_to_print_mark(&mut command));
    let (log, mut process) =
        JobLog::spawn(command.stderr(Stdio::piped()), call, job, is_direct, journal)?;
    take_timers(process.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?, mark, &log);
    log.wait(&mut process)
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
fn take_timers(output: ChildStderr, mut awaited_mark: Option<String>, log: &JobLog<'_>) {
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
            let _ = io::stderr().write_all(rest);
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
