//! Other tools' traces and logs, as the protocol's messages.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};

use crate::source::Sender;

/// Reads a folder, or a regular file that is not a recording. It closes the streams that it opens.
pub fn read_path(_path: &Path, _sender: &Sender) -> Result<()> {
    bail!("it is not a phasetop recording")
}

/// Reads a pipe that does not carry a recording, as its bytes arrive.
pub fn read_pipe(_name: &str, _pipe: Box<dyn Read + Send>, _sender: &Sender) -> Result<()> {
    bail!("it is not a phasetop recording")
}
