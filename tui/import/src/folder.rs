//! A build folder: all the traces in it as one run, laid out by their start times.

use std::fs::File;
use std::io::{self, Read};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, bail};
use phasetop_ledger::Nanos;
use phasetop_text::units::{counted, duration};
use walkdir::WalkDir;

use super::foreign::Foreign;
use super::input::Content;
use super::load::{Load, Meter};
use super::options::ImportOptions;
use super::spans::{ImportedRun, ImportedWorker, InputTime, Names, Note, Notes};
use super::{ninja_log, player, self_profile, trace};

/// Only these are opened: a build folder is mostly object files.
const ENDINGS: [&str; 4] = [".json", ".json.gz", ".time-trace", ".mm_profdata"];
const NINJA_LOG: &str = ".ninja_log";
/// Each thread has its own copy of the names that it meets, so more would mostly take memory.
const MOST_THREADS: usize = 8;
/// A time with no file being compiled that is longer than this separates two builds.
const GAP_BETWEEN_BUILDS: InputTime = 10 * 60 * 1_000_000_000;

pub fn read(folder: &Path, load: &Load) -> Result<()> {
    let mut run = ImportedRun { epoch: Some(0), workers_are_files: true, ..ImportedRun::default() };
    let (files, bytes) = list_files(folder, &mut run.notes);
    let meter = load.meter(bytes);
    let (outcomes, names) = parse_in_parallel(&files, &meter, load);
    let mut lifetimes = Vec::new();
    for (file, outcome) in files.iter().zip(outcomes) {
        let name = file.strip_prefix(folder).unwrap_or(file).to_string_lossy();
        match outcome {
            Ok(trace) => lifetimes.extend(add(&mut run, trace, file, &name)),
            Err(error) if error.is::<Foreign>() => run.notes.add(Note::OtherFile),
            Err(error) => run.notes.details.push(format!("{name} is skipped: {error:#}")),
        }
    }
    let ninja_log = folder.join(NINJA_LOG);
    if run.workers.is_empty() && ninja_log.is_file() {
        let mut input = Content::of(meter.open(&ninja_log)?)?.into_input();
        input.peek_first_line()?;
        ninja_log::read(input, load).context(NINJA_LOG)?;
        load.warn_of_unused_options(ninja_log::NAME);
        return Ok(());
    } else if run.workers.is_empty() {
        let reasons: String = run.notes.sentences().map(|reason| format!("; {reason}")).collect();
        bail!(Foreign(format!(
            "it has no {NINJA_LOG}, and no `.json` file in it is a trace (clang writes them with \
             -ftime-trace){reasons}"
        )));
    }
    // Only the first few details are shown, and this one qualifies every number.
    run.notes.details.splice(0..0, warning_of_several_builds(lifetimes));
    player::play(run, &names, load);
    Ok(())
}

/// Whether a file is one of those that the folder's run is read from. An earlier report there is not.
pub fn is_read_with_folder(file: &Path, folder: &Path) -> bool {
    let (Ok(file), Ok(folder)) = (file.canonicalize(), folder.canonicalize()) else { return false };
    let is_trace = || -> Option<bool> {
        stem(&file.file_name()?.to_string_lossy())?;
        file.metadata().ok().filter(|facts| facts.is_file() && facts.len() > 0)?;
        let options = ImportOptions::default();
        let mut parser = trace::TraceParser::new(&options, trace::Demangler::default());
        // A damaged trace is worth keeping too.
        let outcome = parse(File::open(&file), &mut parser, &mut Names::default());
        Some(!outcome.is_err_and(|error| error.is::<Foreign>()))
    };
    file == folder.join(NINJA_LOG) || file.starts_with(&folder) && is_trace() == Some(true)
}

/// Returns the files that may be traces, in the order of their names, and their size together.
fn list_files(folder: &Path, notes: &mut Notes) -> (Vec<PathBuf>, u64) {
    let (mut files, mut bytes) = (Vec::new(), 0);
    for entry in WalkDir::new(folder).sort_by_file_name() {
        match entry {
            Ok(entry) if stem(&entry.file_name().to_string_lossy()).is_some() => {
                if let Some(facts) = entry.path().metadata().ok().filter(|facts| facts.is_file()) {
                    bytes += facts.len();
                    files.push(entry.into_path());
                }
            }
            Ok(_) => {}
            Err(error) => notes.details.push(format!("skipped: {error}")),
        }
    }
    (files, bytes)
}

fn stem(name: &str) -> Option<&str> {
    ENDINGS.iter().find_map(|ending| name.strip_suffix(ending))
}

/// Returns each file's outcome, in the order of `files`, and the names that all of them use.
fn parse_in_parallel(
    files: &[PathBuf],
    meter: &Meter<'_>,
    load: &Load,
) -> (Vec<Result<ImportedRun>>, Names) {
    let (next_file, demangler) = (AtomicUsize::new(0), trace::Demangler::default());
    let parse_some = || {
        let mut parser = trace::TraceParser::new(&load.options, demangler.clone());
        let (mut outcomes, mut names) = (Vec::new(), Names::default());
        loop {
            let index = next_file.fetch_add(1, Ordering::Relaxed);
            let Some(file) = files.get(index) else { return (outcomes, names) };
            outcomes.push((index, parse(meter.open(file), &mut parser, &mut names)));
        }
    };
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS);
    let (mut outcomes, names) = thread::scope(|scope| {
        let others: Vec<_> =
            (1..threads.min(files.len())).map(|_| scope.spawn(parse_some)).collect();
        let (mut outcomes, mut names) = parse_some();
        for other in others {
            let (mut more, their_names) =
                other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            let translation = names.absorb(their_names);
            for run in more.iter_mut().filter_map(|(_, outcome)| outcome.as_mut().ok()) {
                run.rename(|name| translation[name.index()]);
            }
            outcomes.append(&mut more);
        }
        (outcomes, names)
    });
    outcomes.sort_by_key(|&(index, _)| index);
    (outcomes.into_iter().map(|(_, outcome)| outcome).collect(), names)
}

fn parse(
    file: io::Result<impl Read>,
    parser: &mut trace::TraceParser<'_>,
    names: &mut Names,
) -> Result<ImportedRun> {
    let content = Content::of(file?)?;
    let flaws = content.flaws.clone();
    let mut run = if content.signature().starts_with(self_profile::SIGNATURE) {
        self_profile::parse(content, names)?
    } else {
        let mut input = content.into_input();
        if !trace::recognise(&input.peek_first_line()?.context("it is empty")?) {
            bail!(Foreign::seems("no trace"));
        }
        parser.parse(input, names)?
    };
    run.notes.details.extend(flaws.warning());
    Ok(run)
}

/// Adds one file's run to the folder's, and returns when it started and ended.
fn add(
    run: &mut ImportedRun,
    mut trace: ImportedRun,
    file: &Path,
    name: &str,
) -> Option<(InputTime, InputTime)> {
    let lifetimes = trace.workers.iter().filter_map(ImportedWorker::lifetime);
    let lifetime = lifetimes.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    let shift = trace.epoch.unwrap_or_else(|| {
        run.notes.add(Note::UndatedFile);
        modified(file).unwrap_or_default().saturating_sub(lifetime.map_or(0, |(_, end)| end))
    });
    for detail in &mut trace.notes.details {
        *detail = format!("{name}: {detail}");
    }
    run.notes.merge(trace.notes);
    for (time, _) in trace.rss.iter_mut().flatten() {
        *time = time.saturating_add(shift);
    }
    run.rss.append(&mut trace.rss);
    // A file with no function in it, such as that of an empty source, says least about the rest.
    if run.reading.producer.is_empty() {
        run.reading = trace.reading;
    }
    let (stem, is_alone) = (stem(name).unwrap_or(name), trace.workers.len() == 1);
    run.workers.extend(trace.workers.into_iter().map(|worker| {
        let name = if is_alone { stem.into() } else { format!("{stem} {}", worker.name) };
        ImportedWorker { name, shift, ..worker }
    }));
    lifetime.map(|(start, end)| (start.saturating_add(shift), end.saturating_add(shift)))
}

fn modified(file: &Path) -> Option<InputTime> {
    let since_epoch = file.metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
    since_epoch.as_nanos().try_into().ok()
}

/// An incremental build rewrites only some traces, and leaves the others from earlier builds.
fn warning_of_several_builds(mut lifetimes: Vec<(InputTime, InputTime)>) -> Option<String> {
    lifetimes.sort_unstable();
    let mut busy_until = lifetimes.first()?.1;
    let (mut builds, mut older_files, mut latest_gap) = (1, 0, 0);
    for (files_before, &(start, end)) in lifetimes.iter().enumerate() {
        let gap = start.saturating_sub(busy_until);
        if gap > GAP_BETWEEN_BUILDS {
            (builds, older_files, latest_gap) = (builds + 1, files_before, gap);
        }
        busy_until = busy_until.max(end);
    }
    (builds > 1).then(|| {
        format!(
            "the folder seems to mix {builds} builds: {} of {} ended {} or more before the latest \
             build began. The totals count them all, and the wall time includes the pauses",
            counted(older_files as u64, "file", "files"),
            lifetimes.len(),
            duration(Nanos(latest_gap.unsigned_abs())),
        )
    })
}
