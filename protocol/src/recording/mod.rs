//! Writes a stream to a file, within a cap on its size, and tells readers while it does.

mod earlier;
mod lock;

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::frame::{self, HEADER_BYTES, MAGIC, Packer};
pub use earlier::Writer;
use phasetop_ledger::{Bytes, MessageRef};

pub const DEFAULT_CAP_MIB: u32 = 128;

pub struct RecordingFile {
    file: File,
    packer: Packer,
    /// `None` for a pipe or a device, which has no cap.
    path: Option<PathBuf>,
    cap: Bytes,
    length: u64,
    /// The length of what earlier programs of this process recorded, which is never dropped. Unless
    /// it is 0, it includes the header, so that of the new stream is left out.
    kept: u64,
    /// A place in the file, and a stream's start that leads up to it.
    mark: Option<(u64, Vec<u8>)>,
}

impl RecordingFile {
    /// Replaces an earlier recording, but no other file. Fails with [`ErrorKind::ResourceBusy`]
    /// if another process is writing this one.
    pub fn create(path: &Path, cap_mib: u32) -> io::Result<Self> {
        Self::create_or_continue(path, cap_mib, |_| false)
    }

    /// As [`Self::create`], except that a recording whose writer `is_own` is kept, and the new
    /// stream follows it. That is how a process keeps the programs that it ran before an `exec`.
    /// Fails with [`ErrorKind::FileTooLarge`] if such a recording takes more than half of the cap.
    pub fn create_or_continue(
        path: &Path,
        cap_mib: u32,
        is_own: impl FnOnce(Writer) -> bool,
    ) -> io::Result<Self> {
        let cap = Bytes(u64::from(cap_mib) << 20);
        let new = |file, path, kept| {
            let packer = if kept == 0 { Packer::default() } else { Packer::without_header() };
            Self { file, packer, path, cap, length: kept, kept, mark: None }
        };
        if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
            return Ok(new(OpenOptions::new().write(true).open(path)?, None, 0));
        }
        let mut file = open_locked(path)?;
        if !earlier::writer(&mut file)?.is_some_and(is_own) {
            cut(&mut file, 0)?;
            return Ok(new(file, Some(path.canonicalize()?), 0));
        }
        let (length, next_stream) = earlier::whole_frames(&mut file)?;
        if length > cap.0 / 2 {
            let why = "an earlier program of this process has used most of its cap";
            return Err(io::Error::new(ErrorKind::FileTooLarge, why));
        }
        let mut switch = Vec::new();
        frame::encode_basic(MessageRef::Lost(&()), &mut switch);
        frame::encode_basic(MessageRef::Stream(&next_stream), &mut switch);
        cut(&mut file, length)?;
        file.write_all(&switch)?;
        Ok(new(file, Some(path.canonicalize()?), length + switch.len() as u64))
    }

    /// For a caller that gives the open file another descriptor.
    pub fn file_mut(&mut self) -> &mut File {
        &mut self.file
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// See [`Packer::is_hurried`].
    pub fn hurry(&mut self, is_hurried: bool) {
        self.packer.is_hurried = is_hurried;
    }

    /// The first bytes must be the header.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let packed = self.packer.pack(bytes);
        self.length += packed.len() as u64;
        self.file.write_all(&packed)
    }

    /// Whether [`Self::mark`] is due. Besides what is kept of earlier programs, the file holds one
    /// start and at most two periods between marks.
    pub fn wants_mark(&self) -> bool {
        let (place, start) =
            self.mark.as_ref().map_or((self.kept, 0), |(place, start)| (*place, start.len()));
        let room = self.cap.0.saturating_sub(self.kept);
        let period = (room.saturating_sub(start as u64) * 2 / 5).max(room / 8);
        self.path.is_some() && self.length - place >= period
    }

    /// Takes a header, hellos and snapshots that stand for everything appended so far, and drops
    /// from the file what came before the previous mark.
    pub fn mark(&mut self, mut start: Vec<u8>) -> io::Result<()> {
        if let Some(((place, old_start), path)) = self.mark.take().zip(self.path.clone()) {
            let spare = with_suffix(&path, ".new");
            let mut file = open_locked(&spare)?;
            let copied = self
                .copy_from(place, &old_start, &mut file)
                .and_then(|()| fs::rename(&spare, &path));
            copied.inspect_err(|_| _ = fs::remove_file(&spare))?;
            self.length = self.kept + old_start.len() as u64 + self.length - place;
            self.file = file;
        }
        if self.kept > 0 {
            start.drain(..HEADER_BYTES.min(start.len()));
        }
        self.mark = Some((self.length, start));
        Ok(())
    }

    fn copy_from(&mut self, place: u64, start: &[u8], to: &mut File) -> io::Result<()> {
        cut(to, 0)?;
        to.set_permissions(self.file.metadata()?.permissions())?;
        self.file.rewind()?;
        copy(&mut self.file, self.kept, to)?;
        to.write_all(start)?;
        self.file.seek(SeekFrom::Start(place))?;
        copy(&mut self.file, self.length - place, to)
    }
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Opens and locks a file that is new, or is a recording.
fn open_locked(path: &Path) -> io::Result<File> {
    let busy = || io::Error::new(ErrorKind::ResourceBusy, "another process is recording to it");
    let mut options = OpenOptions::new();
    let file = lock::open(options.read(true).write(true).create(true), path)?.ok_or_else(busy)?;
    let mut start = MAGIC;
    let known = file.metadata()?.len().min(MAGIC.len() as u64) as usize;
    (&file).read_exact(&mut start[..known])?;
    if start != MAGIC {
        let why = "it exists and is not a recording, so it is left as it is";
        return Err(io::Error::new(ErrorKind::AlreadyExists, why));
    }
    Ok(file)
}

/// Copies so many bytes. `io::copy` would add its ways of copying in the kernel to every probed program.
fn copy(from: &mut File, mut bytes: u64, to: &mut File) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    while bytes > 0 {
        buffer.truncate(bytes.try_into().unwrap_or(usize::MAX));
        from.read_exact(&mut buffer)?;
        to.write_all(&buffer)?;
        bytes -= buffer.len() as u64;
    }
    Ok(())
}

/// Drops what follows the first `length` bytes, and goes on writing from there.
fn cut(file: &mut File, length: u64) -> io::Result<()> {
    file.set_len(length)?;
    file.seek(SeekFrom::Start(length)).map(drop)
}

/// Whether some process has this file open as a [`RecordingFile`].
pub fn is_being_written(path: &Path) -> bool {
    lock::is_held(path)
}
