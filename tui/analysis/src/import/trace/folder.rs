//! A build folder: every trace in it, as one run, laid out by their start times.

use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, bail};
use walkdir::WalkDir;

use super::document::NoTrace;
use super::file;
use crate::import::input::Input;
use crate::import::load::{Load, Meter};
use crate::import::player;
use crate::import::spans::{Moment, Names, Note, Run, Worker};

/// Only these are opened: a build folder is mostly object files.
const ENDINGS: [&str; 3] = [".json", ".json.gz", ".time-trace"];

pub fn read_folder(folder: &Path, load: &Load) -> Result<()> {
    let (mut run, mut names) = (Run { epoch: Some(0), ..Run::default() }, Names::default());
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        match entry {
            Ok(entry) => files.extend(
                stem(&entry.file_name().to_string_lossy()).map(|_| entry.path().to_owned()),
            ),
            Err(error) => run.notes.details.push(format!("skipped: {error}")),
        }
    }
    files.retain(|file| file.is_file());
    let bytes = files.iter().filter_map(|file| file.metadata().ok()).map(|facts| facts.len());
    let meter = load.meter(bytes.sum());
    for file in &files {
        let name = file.strip_prefix(folder).unwrap_or(file).to_string_lossy();
        match read_file(file, &meter, &mut names) {
            Ok(Some(trace)) => add(&mut run, trace, file, &name),
            Ok(None) => run.notes.add(Note::OtherFile),
            Err(error) => run.notes.details.push(format!("{name} is skipped: {error:#}")),
        }
    }
    if run.workers.is_empty() {
        let reasons: String =
            run.notes.sentences().map(|sentence| format!("; {sentence}")).collect();
        bail!("no `.json` file in it is a trace (clang writes them with -ftime-trace){reasons}");
    }
    player::play(run, &names, load);
    Ok(())
}

fn stem(name: &str) -> Option<&str> {
    ENDINGS.iter().find_map(|ending| name.strip_suffix(ending))
}

/// `None` if it is something else.
fn read_file(file: &Path, meter: &Meter<'_>, names: &mut Names) -> Result<Option<Run>> {
    let mut input = Input::of(meter.open(file)?)?;
    while input.peek_line()?.context("it is empty")?.trim().is_empty() {
        input.skip_line();
    }
    let is_json = input.peek_line()?.is_some_and(|line| file::recognise(&line));
    match is_json.then(|| file::parse(input, names)) {
        Some(Err(error)) if error.is::<NoTrace>() => Ok(None),
        outcome => outcome.transpose(),
    }
}

fn add(run: &mut Run, mut trace: Run, file: &Path, name: &str) {
    let shift = trace.epoch.unwrap_or_else(|| {
        run.notes.add(Note::UndatedFile);
        let end = trace.workers.iter().filter_map(Worker::lifetime).map(|(_, end)| end).max();
        modified(file).unwrap_or_default().saturating_sub(end.unwrap_or_default())
    });
    trace.notes.details.iter_mut().for_each(|detail| *detail = format!("{name}: {detail}"));
    run.notes.merge(trace.notes);
    trace.rss.iter_mut().flatten().for_each(|(time, _)| *time = time.saturating_add(shift));
    run.rss.append(&mut trace.rss);
    let (stem, is_alone) = (stem(name).unwrap_or(name), trace.workers.len() == 1);
    run.workers.extend(trace.workers.into_iter().map(|worker| {
        let name = if is_alone { stem.into() } else { format!("{stem} {}", worker.name) };
        Worker { name, shift, ..worker }
    }));
}

fn modified(file: &Path) -> Option<Moment> {
    let since_epoch = file.metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
    since_epoch.as_nanos().try_into().ok()
}
