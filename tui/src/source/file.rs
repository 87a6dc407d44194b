//! Reads a file, a folder or a pipe, telling its format from its content.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use phasetop_protocol::{StreamId, frame};

use super::{Sender, stream};
use crate::import;
use crate::model::Event;

pub fn start(path: PathBuf, sender: Sender) -> Result<()> {
    let name = path.display().to_string();
    path.metadata().with_context(|| format!("cannot open {name}"))?;
    in_background(name, sender, move |_, sender| read_path(&path, sender));
    Ok(())
}

pub fn start_standard_input(sender: Sender) {
    in_background("standard input".into(), sender, |name, sender| {
        read_pipe(name, std::io::stdin(), sender)
    });
}

fn in_background(
    name: String,
    sender: Sender,
    read: impl FnOnce(&str, &Sender) -> Result<()> + Send + 'static,
) {
    std::thread::spawn(move || {
        if let Err(error) = read(&name, &sender) {
            sender.send(Event::Failed(format!("cannot read {name}: {error:#}")));
        }
        sender.send(Event::Done);
    });
}

fn read_path(path: &Path, sender: &Sender) -> Result<()> {
    if path.is_dir() || (path.is_file() && !is_recording(&first_byte(&mut File::open(path)?)?)) {
        return import::read_path(path, sender);
    }
    read_pipe(&path.display().to_string(), File::open(path)?, sender)
}

fn read_pipe(name: &str, mut pipe: impl Read + Send + 'static, sender: &Sender) -> Result<()> {
    let start = first_byte(&mut pipe)?;
    let is_recording = is_recording(&start);
    let whole = Cursor::new(start).chain(pipe);
    if is_recording {
        stream::forward(whole, StreamId(0), sender).map(drop)
    } else {
        import::read_pipe(name, Box::new(whole), sender)
    }
}

fn first_byte(reader: &mut impl Read) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    reader.take(1).read_to_end(&mut start)?;
    Ok(start)
}

/// No text begins with the magic's first byte.
fn is_recording(start: &[u8]) -> bool {
    start.first() == frame::MAGIC.first()
}
