//! Reads runs that were made earlier.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{panic, thread};

use anyhow::{Context, Result, bail};
use phasetop_model::diff::{Choice, Runs, Side};
use phasetop_model::model::Model;
use phasetop_output::report::Selection;

use super::gathered::Gathered;
use crate::cli::{ImportArgs, SourceArgs};
use crate::command::follow::{self, FollowedSource};
use crate::command::resolve;

/// Each word is a source, or a folder of recordings. Two are read at once, and no more models than
/// that are held.
pub fn read<'a>(
    sides: [Vec<OsString>; 2],
    choice: &Choice,
    import: &ImportArgs,
    selection: &'a Selection,
) -> Result<Gathered<'a>> {
    let mut gathered = Gathered::new(Runs::recorded(choice.quantities()), selection);
    let mut all = Vec::new();
    for (side, words) in Side::BOTH.into_iter().zip(sides) {
        let mut sources = Vec::new();
        for word in words {
            match &recordings_in(Path::new(&word))?[..] {
                [] => sources.push(word),
                recordings => sources.extend(recordings.iter().map(OsString::from)),
            }
        }
        refuse_repeats(&sources)?;
        all.extend(sources.into_iter().map(|source| (side, source)));
    }
    let mut latest = Vec::new();
    for two in all.chunks(2) {
        latest.clear();
        let models = thread::scope(|scope| {
            let start = |(_, source): &(Side, OsString)| {
                let source = source.clone();
                scope.spawn(move || load(source, import, selection))
            };
            let loads = Vec::from_iter(two.iter().map(start));
            Vec::from_iter(loads.into_iter().map(|load| load.join()))
        });
        for ((side, source), model) in two.iter().zip(models) {
            let model = model.unwrap_or_else(|panic| panic::resume_unwind(panic))?;
            let name = source.to_string_lossy().into_owned();
            model.check_range().with_context(|| name.clone())?;
            gathered.add(*side, &name, &model);
            latest.push(model);
        }
    }
    // The process is about to end, and a large model takes long to free.
    std::mem::forget(latest);
    Ok(gathered)
}

/// The whole of a file, or the present state of a running process.
fn load(word: OsString, import: &ImportArgs, selection: &Selection) -> Result<Model> {
    let args = SourceArgs { source: Some(word), import: import.clone(), ..SourceArgs::default() };
    let source = resolve::resolve(args)?.without_asking()?.read_for(selection.purpose());
    let FollowedSource { model, interruption, .. } = follow::to_state(source, selection)?;
    if let Some(signal) = interruption {
        bail!("interrupted by {}", signal.name());
    }
    follow::require_totals(&model).map(|()| model)
}

/// The `.ptop` files right inside a folder, in order of name. Any other folder is one run, such
/// as a build's traces.
fn recordings_in(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let mut paths: Vec<PathBuf> = folder
        .read_dir()
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .with_context(|| format!("cannot read {}", folder.display()))?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "ptop"));
    paths.sort();
    Ok(paths)
}

/// A run that counted twice would make the side seem steadier than it is.
fn refuse_repeats(sources: &[OsString]) -> Result<()> {
    let mut seen = foldhash::HashSet::default();
    for path in sources.iter().map(Path::new) {
        if path.canonicalize().is_ok_and(|path| !seen.insert(path)) {
            bail!("{} is given twice on one side, which would hide the noise", path.display());
        }
    }
    Ok(())
}
