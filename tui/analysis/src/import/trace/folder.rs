//! A build folder: every trace in it, as one run, laid out by their start times.

use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Result, bail};
use walkdir::WalkDir;

use super::document::NoTrace;
use super::gather::gather;
use super::names::Names;
use super::notes::Note;
use super::{Moment, Trace, Worker, play};
use crate::event::Sender;
use crate::import::input::{Format, Input, Meter};

/// Only these are opened: a build folder is mostly object files.
const ENDINGS: [&str; 3] = [".json", ".json.gz", ".time-trace"];

pub fn read_folder(folder: &Path, label: &str, sender: &Sender) -> Result<()> {
    let (mut run, mut names) = (Trace { epoch: Some(0), ..Trace::default() }, Names::default());
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        match entry {
            Ok(entry) => files.extend(
                stem(&entry.file_name().to_string_lossy()).map(|_| entry.path().to_owned()),
            ),
            Err(error) => run.notes.places.push(format!("skipped: {error}")),
        }
    }
    files.retain(|file| file.is_file());
    let bytes = files.iter().filter_map(|file| file.metadata().ok()).map(|facts| facts.len());
    let meter = Meter::new(bytes.sum(), sender);
    for file in &files {
        let name = file.strip_prefix(folder).unwrap_or(file).to_string_lossy();
        match read_file(file, &meter, &mut names) {
            Ok(Some(trace)) => add(&mut run, trace, file, &name),
            Ok(None) => run.notes.add(Note::OtherFile),
            Err(error) => run.notes.places.push(format!("{name} is skipped: {error:#}")),
        }
    }
    if run.workers.is_empty() {
        let reasons: String =
            run.notes.sentences().map(|sentence| format!("; {sentence}")).collect();
        bail!("no `.json` file in it is a trace (clang writes them with -ftime-trace){reasons}");
    }
    play::play(run, &names, label, sender);
    Ok(())
}

fn stem(name: &str) -> Option<&str> {
    ENDINGS.iter().find_map(|ending| name.strip_suffix(ending))
}

/// `None` if it is something else.
fn read_file(file: &Path, meter: &Meter<'_>, names: &mut Names) -> Result<Option<Trace>> {
    let input = Input::of(meter.open(file)?)?;
    match (input.format == Format::Json).then(|| gather(input.text, names)) {
        Some(Err(error)) if error.is::<NoTrace>() => Ok(None),
        outcome => outcome.transpose(),
    }
}

fn add(run: &mut Trace, mut trace: Trace, file: &Path, name: &str) {
    let shift = trace.epoch.unwrap_or_else(|| {
        run.notes.add(Note::UndatedFile);
        let end = trace.workers.iter().filter_map(Worker::life).map(|(_, end)| end).max();
        modified(file).unwrap_or_default().saturating_sub(end.unwrap_or_default())
    });
    trace.notes.places.iter_mut().for_each(|place| *place = format!("{name}: {place}"));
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
