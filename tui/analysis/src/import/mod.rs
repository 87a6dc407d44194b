//! Other tools' traces and logs, as the protocol's messages. One module for each source.

mod decoration;
mod input;
pub mod outlet;
pub mod time_passes;
mod trace;

use std::io::Read;
use std::path::Path;

use anyhow::Result;

use crate::event::Sender;
use input::{Format, Input, Meter};

/// Reads a folder, or a regular file that is not a recording. It closes the streams that it opens.
pub fn read_path(path: &Path, sender: &Sender) -> Result<()> {
    let label = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
    if path.is_dir() {
        return trace::read_folder(path, &label, sender);
    }
    let meter = Meter::new(path.metadata()?.len(), sender);
    let input = Input::of(meter.open(path)?)?;
    match input.format {
        Format::Json => trace::read(input.text, &label, sender),
        Format::Lines => time_passes::read(input.text, &label, sender, |_| {}),
    }
}

/// Reads a pipe that does not carry a recording, as its bytes arrive.
pub fn read_pipe(name: &str, pipe: Box<dyn Read + Send>, sender: &Sender) -> Result<()> {
    let input = Input::of(pipe)?;
    // We have taken the place of the terminal, where the compiler's own messages would have gone.
    let show =
        |line: &str| _ = sender.send(crate::event::Event::Output(format!("{line}\n").into()));
    match input.format {
        Format::Json => trace::read(input.text, name, sender),
        Format::Lines => time_passes::read(input.text, name, sender, show),
    }
}
