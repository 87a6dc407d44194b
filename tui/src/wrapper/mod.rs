//! Stands in for rustc under `phasetop cargo`: runs it with its timers on, and takes their lines
//! out of its output and into the build's journal. Nothing that goes wrong there fails a build.

mod call;
#[path = "../import/cargo/journal.rs"]
mod journal;
mod toolchain;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::time::Instant;

use call::Call;
use journal::{Entry, Job, News, Settings};
use phasetop_protocol::{Nanos, Pid};

/// `None` unless this process was started by the wrapper's name.
pub fn run_if_called() -> Option<ExitCode> {
    let mut words = std::env::args_os();
    let own = PathBuf::from(words.next()?);
    let folder = own.parent().filter(|_| own.file_stem() == Some(journal::WRAPPER.as_ref()))?;
    Some(run(folder, words.collect()).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "phasetop: {error}");
        ExitCode::FAILURE
    }))
}

fn run(folder: &Path, words: Vec<OsString>) -> io::Result<ExitCode> {
    let settings: Settings = serde_json::from_slice(&fs::read(folder.join(journal::SETTINGS))?)?;
    let mut whole = settings
        .user_wrapper
        .iter()
        .map(|path| path.as_os_str())
        .chain(words.iter().map(|word| &**word));
    let program = whole.next().ok_or_else(|| io::Error::other("no compiler is named"))?;
    let mut compiler = Command::new(program);
    compiler.args(whole);

    let call = Call::new(&words);
    let entries = File::options().append(true).open(folder.join(journal::ENTRIES));
    let outcome = match (call.job(), entries) {
        (Some(job), Ok(entries)) => {
            let untimed = toolchain::turn_timers_on(&mut compiler, &call, folder).err();
            compile(compiler, Job { untimed: untimed.map(Into::into), ..job }, entries)
        }
        _ => pass_through(compiler),
    };
    let named = |error| io::Error::other(format!("cannot run `{}`: {error}", program.display()));
    outcome.map(same_exit).map_err(named)
}

#[cfg(unix)]
fn pass_through(mut compiler: Command) -> io::Result<ExitStatus> {
    Err(std::os::unix::process::CommandExt::exec(&mut compiler))
}

#[cfg(not(unix))]
fn pass_through(mut compiler: Command) -> io::Result<ExitStatus> {
    compiler.status()
}

fn compile(mut compiler: Command, job: Job, mut entries: File) -> io::Result<ExitStatus> {
    if job.untimed.is_none() {
        compiler.stderr(Stdio::piped());
    }
    let (started, start, cpu_before) = (Nanos::since_epoch(), Instant::now(), children_cpu());
    let mut process = compiler.spawn()?;
    let mut tell = |news| {
        let entry = Entry { pid: Pid(std::process::id()), elapsed: start.elapsed().into(), news };
        let _ =
            serde_json::to_string(&entry).map(|line| entries.write_all((line + "\n").as_bytes()));
    };
    tell(News::Started(Job { started, ..job }));
    if let Some(output) = process.stderr.take() {
        let (mut output, mut line) = (BufReader::new(output), Vec::new());
        while output.read_until(b'\n', &mut line)? > 0 {
            let (rest, timer) = split_off_timer(&line);
            // At once: cargo starts a crate's dependents when it hears that the metadata is there.
            let _ = io::stderr().write_all(rest);
            timer.into_iter().for_each(|timer| tell(News::Timer(timer.into())));
            line.clear();
        }
    }
    let status = process.wait()?;
    tell(News::Ended(children_cpu().zip(cpu_before).map(|(after, before)| after - before)));
    Ok(status)
}

/// A timer's line may follow a piece of another, from a macro or from another thread.
fn split_off_timer(line: &[u8]) -> (&[u8], Option<&str>) {
    let found = memchr::memmem::rfind(line, br#"time: {"pass":""#).and_then(|at| {
        let timer = str::from_utf8(&line[at..]).ok()?.trim_end();
        (timer.contains(r#","rss_end":"#) && timer.ends_with('}')).then_some((at, timer))
    });
    found.map_or((line, None), |(at, timer)| (&line[..at], Some(timer)))
}

#[cfg(unix)]
fn children_cpu() -> Option<Nanos> {
    use nix::sys::{resource, time::TimeValLike};
    let usage = resource::getrusage(resource::UsageWho::RUSAGE_CHILDREN).ok()?;
    (usage.user_time() + usage.system_time()).num_nanoseconds().try_into().ok().map(Nanos)
}

#[cfg(not(unix))]
fn children_cpu() -> Option<Nanos> {
    None
}

/// Cargo tells the user which signal killed a compiler, so we die of the same one.
fn same_exit(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    std::process::exit(status.code().unwrap_or(1))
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
