//! Opens the file that `-o` names.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::source::{self, Source};

/// Called before a command runs, so that a bad path does not cost the run.
pub fn create(path: Option<&Path>, source: &Source) -> Result<Box<dyn Write>> {
    let Some(path) = path.filter(|&path| path != Path::new("-")) else {
        return Ok(Box::new(BufWriter::new(io::stdout())));
    };
    refuse_own_source(path, source)?;
    if source::is_recording_file(path) {
        bail!("{} is a recording, and is not overwritten with text", path.display());
    }
    let file = File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(Box::new(BufWriter::new(file)))
}

pub fn refuse_own_source(path: &Path, source: &Source) -> Result<()> {
    let Ok(written) = path.canonicalize() else { return Ok(()) };
    let is_written = |read: &Path| read.canonicalize().is_ok_and(|read| read == written);
    if source.any_part(&|part| matches!(part, Source::File(read, _) if is_written(read))) {
        bail!("{} is the source, and cannot be the output too", path.display());
    }
    Ok(())
}
