//! The table of formats, and the choice among them. A file's content decides, never its name.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};
use phasetop_ledger::name;

use super::input::Input;
use super::load::Load;
use super::{time_passes, trace};
use crate::event::Sender;

struct Format {
    /// How the format is listed when a file is refused.
    name: &'static str,
    recognise: Recognise,
    /// Reads from the line that was recognised to the end.
    read: fn(Input<'_>, &Load) -> Result<()>,
}

/// How a format is told from the others.
enum Recognise {
    /// By the first line that is not blank.
    FirstLine(fn(&str) -> bool),
    /// By any line, since in a build's log the first of its lines may come after any other text.
    AnyLine(fn(&str) -> bool),
}

const FORMATS: &[Format] = &[
    Format {
        name: "Trace Event JSON",
        recognise: Recognise::FirstLine(trace::recognise),
        read: trace::read,
    },
    Format {
        name: "the standard error of rustc -Ztime-passes",
        recognise: Recognise::AnyLine(time_passes::recognise),
        read: time_passes::read,
    },
];

/// Reads a folder, or a regular file that is not a recording. It closes the streams that it opens.
pub fn read_path(path: &Path, sender: &Sender) -> Result<()> {
    let load = Load::of_path(path, sender);
    if path.is_dir() {
        return trace::read_folder(path, &load);
    }
    let meter = load.meter(path.metadata()?.len());
    read(Input::of(meter.open(path)?)?, &load)
}

/// Reads a pipe that does not carry a recording, as its bytes arrive.
pub fn read_pipe(name: &str, pipe: impl Read, sender: &Sender) -> Result<()> {
    read(Input::of(pipe)?, &Load::of_pipe(name, sender))
}

/// Passes over lines until a format recognises one, and hands that format the rest.
fn read(mut input: Input<'_>, load: &Load) -> Result<()> {
    let mut first_line = None;
    while let Some(line) = input.peek_line()? {
        let is_first = first_line.is_none();
        let format = FORMATS.iter().find(|format| match format.recognise {
            Recognise::FirstLine(recognise) => is_first && recognise(&line),
            Recognise::AnyLine(recognise) => recognise(&line),
        });
        if let Some(format) = format {
            return (format.read)(input, load);
        }
        if is_first && !line.trim().is_empty() {
            first_line = Some((input.line_number(), name::head(line.trim(), 60).to_owned()));
        }
        load.pass_through(&line);
        input.skip_line();
    }
    let Some((number, start)) = first_line else { bail!("it is empty") };
    let names: Vec<&str> = FORMATS.iter().map(|format| format.name).collect();
    bail!(
        "it seems to be plain text (line {number} is `{start}`). phasetop reads its own \
         recordings, {}",
        names.join(", ")
    )
}
