//! The file that `-o` names, which is replaced only once there is something to put in its place.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use phasetop_protocol::recording::{FileAccess, restrict_to_owner};
use same_file::Handle;
use tempfile::{NamedTempFile, TempPath};

use crate::mistyped;
use crate::source::{self, Source};

pub struct Destination {
    /// `None` for standard output.
    path: Option<PathBuf>,
    access: FileAccess,
    /// It is opened by the first write, so a run that gives no output touches no file.
    out: Option<BufWriter<Box<dyn Write>>>,
    /// The file that is being written, and the earlier one whose place it takes at the first flush.
    replacement: Option<(TempPath, PathBuf)>,
}

impl Destination {
    pub fn standard_output() -> Self {
        Self { path: None, access: FileAccess::Usual, out: None, replacement: None }
    }

    /// Called before a command runs, so that a bad path does not cost the run.
    pub fn check(path: Option<&Path>, source: &Source, access: FileAccess) -> Result<Self> {
        let Some(path) = path.filter(|&path| path != Path::new("-")) else {
            return refuse_own_source(Path::new("-"), source).map(|()| Self::standard_output());
        };
        refuse_own_source(path, source)?;
        if source::is_recording_file(path) {
            bail!("{} is a recording, and is not overwritten with text", path.display());
        }
        check_writable(path).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { path: Some(path.into()), access, out: None, replacement: None })
    }

    /// For a run that has nothing to show. If there is an earlier file, it says that this is left
    /// alone, and the caller must then write nothing.
    pub fn spares_earlier_file(&self) -> bool {
        let earlier = self.path.as_deref().filter(|path| self.out.is_none() && has_contents(path));
        earlier.inspect(|path| mistyped::say_spared(path)).is_some()
    }

    /// Call it when all has been written. If that is nothing, the file is empty.
    pub fn finish(&mut self) -> io::Result<()> {
        self.opened()?;
        self.flush()
    }

    fn opened(&mut self) -> io::Result<&mut impl Write> {
        let out = match self.out.take() {
            Some(out) => out,
            None => BufWriter::new(self.open()?),
        };
        Ok(self.out.insert(out))
    }

    fn open(&mut self) -> io::Result<Box<dyn Write>> {
        let Some(path) = &self.path else { return Ok(Box::new(io::stdout())) };
        let file = match file_beside(path) {
            Some((beside, earlier)) => {
                let (file, own_path) = beside.into_parts();
                file.set_permissions(earlier.metadata()?.permissions())?;
                self.replacement = Some((own_path, earlier));
                file
            }
            None => self.access.options().write(true).create(true).truncate(true).open(path)?,
        };
        if self.access == FileAccess::OwnerOnly {
            restrict_to_owner(&file)?;
        }
        Ok(Box::new(file))
    }
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.opened()?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.as_mut().map_or(Ok(()), Write::flush)?;
        let Some((own_path, earlier)) = self.replacement.take() else { return Ok(()) };
        // A file that is mounted into a container can be written, but not renamed over.
        own_path.persist(&earlier).or_else(|failed| fs::copy(&failed.path, &earlier).map(drop))
    }
}

fn has_contents(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
}

/// A new file in the folder of the one that `path` leads to, and that one's own path. `None` if
/// there is nothing to lose, or if the file can only be written where it is.
fn file_beside(path: &Path) -> Option<(NamedTempFile, PathBuf)> {
    // `/dev/stdout` may lead to a file that others go on writing through their own descriptors.
    let is_shared = [Handle::stdout(), Handle::stderr()].into_iter().any(|own| is_at(own, path));
    let earlier = path.canonicalize().ok().filter(|path| has_contents(path) && !is_shared)?;
    Some((NamedTempFile::with_prefix_in(".phasetop-", earlier.parent()?).ok()?, earlier))
}

/// Leaves everything as it is.
fn check_writable(path: &Path) -> io::Result<()> {
    match File::create_new(path) {
        Ok(file) => {
            drop(file);
            fs::remove_file(path)
        }
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        // The reader of a named pipe would take our closing it for the end.
        Err(_) if !path.is_file() && !path.is_dir() => Ok(()),
        Err(_) => OpenOptions::new().write(true).open(path).map(drop),
    }
}

/// Whether an open file is the regular file at `path`, by whichever name or link.
fn is_at(open: io::Result<Handle>, path: &Path) -> bool {
    path.is_file() && open.is_ok_and(|open| Handle::from_path(path).is_ok_and(|it| it == open))
}

/// A command's sources are its program and the files that it is given. `-` is standard output.
pub fn refuse_own_source(output: &Path, source: &Source) -> Result<()> {
    let is_standard_output = output == Path::new("-");
    let is_written = |part: &Source| match part {
        Source::File(read, _) if is_standard_output => is_at(Handle::stdout(), read),
        Source::File(folder, _) if folder.is_dir() => {
            phasetop_import::is_read_with_folder(output, folder)
        }
        Source::Command(launch) => {
            let mut words = launch.arguments.iter().chain([&launch.program]).map(Path::new);
            words.any(|word| word.is_file() && is_at(Handle::from_path(word), output))
        }
        Source::File(read, _) => read.is_file() && is_at(Handle::from_path(read), output),
        Source::StandardInput(_) => !is_standard_output && is_at(Handle::stdin(), output),
        _ => false,
    };
    let name = if is_standard_output { Path::new("standard output") } else { output }.display();
    ensure!(!source.any_part(&is_written), "{name} is the source, and cannot be the output too");
    Ok(())
}
