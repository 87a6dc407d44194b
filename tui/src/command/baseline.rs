//! Turns the flags into a selection, which takes reading the file that `--baseline` names.

use std::sync::Arc;

use anyhow::{Context, Result};
use phasetop_model::baseline::Baseline;
use phasetop_model::build::JobOptions;
use phasetop_model::encode::Encoder;
use phasetop_model::range::TimeRange;
use phasetop_output::report::Selection;
use phasetop_protocol::event::Event;
use phasetop_protocol::frame::{self, Packer};

use super::follow::{self, Observer};
use crate::cli::{ImportArgs, ShowArgs};
use crate::source::Source;

pub fn source(args: &ShowArgs, import: &ImportArgs) -> Option<Source> {
    args.selection.baseline.clone().map(|path| Source::File(path, import.clone().into()))
}

/// Call it before a command starts or a recording is made: a bad file then costs no run, and the
/// recording may replace the baseline's own file.
pub fn load(args: ShowArgs, import: &ImportArgs) -> Result<Selection> {
    load_with(args, import, None)
}

/// As [`load`]. On the screen the range can change, so the baseline keeps what it was read from.
pub fn load_for_screen(args: ShowArgs, import: &ImportArgs) -> Result<Selection> {
    let mut copy = MemoryRecording::default();
    copy.bytes = copy.packer.pack(&frame::header());
    load_with(args, import, Some(copy))
}

fn load_with(
    args: ShowArgs,
    import: &ImportArgs,
    copy: Option<MemoryRecording>,
) -> Result<Selection> {
    let source = source(&args, import);
    let mut selection = Selection::from(args);
    if let Some(source) = source {
        let baseline = read(source, &selection, copy).context("cannot use the baseline")?;
        selection.baseline = Some(Arc::new(baseline));
    }
    Ok(selection)
}

/// The same range is read of the baseline as of the run, so that like is compared with like.
fn read(source: Source, of_run: &Selection, mut copy: Option<MemoryRecording>) -> Result<Baseline> {
    let jobs = JobOptions { arguments: of_run.jobs.arguments, ..JobOptions::default() };
    let selection = Selection { jobs, range: of_run.range, ..Selection::default() };
    let until = of_run.range.and_then(TimeRange::until).filter(|_| source.is_stored());
    let without_range = Selection { range: None, ..selection.clone() };
    let whole = until.map(|_| read(source.clone(), &without_range, None)).transpose()?;
    let model = follow::to_end(source, &selection, &mut copy)?.model;
    follow::require_totals(&model)?;
    model.check_range()?;
    let recording = copy.map(|copy| copy.bytes).unwrap_or_default();
    Ok(Baseline::new(model).with_recording(recording).with_whole(whole))
}

#[derive(Default)]
struct MemoryRecording {
    encoder: Encoder,
    packer: Packer,
    bytes: Vec<u8>,
}

impl Observer for Option<MemoryRecording> {
    fn before(&mut self, event: &Event) -> Result<()> {
        if let Some(recording) = self {
            let mut frames = Vec::new();
            recording.encoder.event(event, &mut frames);
            recording.bytes.extend(recording.packer.pack(&frames));
        }
        Ok(())
    }
}
