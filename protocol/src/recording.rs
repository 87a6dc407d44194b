//! Writes a stream to a file, within a cap on its size, and tells readers while it does.
//!
//! The writer locks its file. That keeps a second writer out, and tells a recording that is still
//! growing from one that was cut off.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::Bytes;
use crate::frame::{MAGIC, Packer};

pub const DEFAULT_CAP_MIB: u32 = 128;

pub struct RecordingFile {
    file: File,
    packer: Packer,
    /// `None` for a pipe or a device, which has no cap.
    path: Option<PathBuf>,
    cap: Bytes,
    length: u64,
    /// A place in the file, and a stream's start that leads up to it.
    mark: Option<(u64, Vec<u8>)>,
}

impl RecordingFile {
    /// Replaces an earlier recording, but no other file. Fails with [`ErrorKind::ResourceBusy`]
    /// if another process is writing this one.
    pub fn create(path: &Path, cap_mib: u32) -> io::Result<Self> {
        let cap = Bytes(u64::from(cap_mib) << 20);
        let (file, path) = if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
            (OpenOptions::new().write(true).open(path)?, None)
        } else {
            (take_over(path)?, Some(path.canonicalize()?))
        };
        Ok(Self { file, packer: Packer::default(), path, cap, length: 0, mark: None })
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

    /// Whether [`Self::mark`] is due. The file holds one start and at most two stretches.
    pub fn wants_mark(&self) -> bool {
        let (place, start) =
            self.mark.as_ref().map_or((0, 0), |(place, start)| (*place, start.len()));
        let stretch = (self.cap.0.saturating_sub(start as u64) * 2 / 5).max(self.cap.0 / 8);
        self.path.is_some() && self.length - place >= stretch
    }

    /// Takes a header, hellos and snapshots that stand for everything appended so far, and drops
    /// from the file what came before the previous mark.
    pub fn mark(&mut self, start: Vec<u8>) -> io::Result<()> {
        if let Some(((place, old_start), path)) = self.mark.take().zip(self.path.clone()) {
            let spare = with_suffix(&path, ".new");
            let mut file = take_over(&spare)?;
            let copied = self
                .copy_from(place, &old_start, &mut file)
                .and_then(|()| fs::rename(&spare, &path));
            copied.inspect_err(|_| _ = fs::remove_file(&spare))?;
            (self.length, self.file) = (old_start.len() as u64 + self.length - place, file);
        }
        self.mark = Some((self.length, start));
        Ok(())
    }

    fn copy_from(&mut self, place: u64, start: &[u8], to: &mut File) -> io::Result<()> {
        to.set_permissions(self.file.metadata()?.permissions())?;
        to.write_all(start)?;
        self.file.seek(SeekFrom::Start(place))?;
        io::copy(&mut self.file, to).map(drop)
    }
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Opens, locks and empties a file that is new, or is a recording.
fn take_over(path: &Path) -> io::Result<File> {
    let busy = || io::Error::new(ErrorKind::ResourceBusy, "another process is recording to it");
    let mut options = OpenOptions::new();
    let mut file =
        lock::open(options.read(true).write(true).create(true), path)?.ok_or_else(busy)?;
    let mut start = Vec::new();
    (&file).take(MAGIC.len() as u64).read_to_end(&mut start)?;
    if !MAGIC.starts_with(&start) {
        let why = "it exists and is not a recording, so it is left as it is";
        return Err(io::Error::new(ErrorKind::AlreadyExists, why));
    }
    file.set_len(0)?;
    file.rewind()?;
    Ok(file)
}

/// Whether some process has this file open as a [`RecordingFile`].
pub fn is_being_written(path: &Path) -> bool {
    lock::is_held(path)
}

#[cfg(unix)]
mod lock {
    use std::os::fd::AsRawFd;
    use std::time::Duration;

    use super::{ErrorKind, File, OpenOptions, Path, io};

    /// A file system without locks is taken to have granted it.
    #[allow(unsafe_code)]
    fn is_refused(file: &File, kind: libc::c_int) -> bool {
        // SAFETY: the descriptor is open, and the call touches no memory.
        let outcome = unsafe { libc::flock(file.as_raw_fd(), kind | libc::LOCK_NB) };
        outcome != 0 && io::Error::last_os_error().kind() == ErrorKind::WouldBlock
    }

    pub fn open(options: &mut OpenOptions, path: &Path) -> io::Result<Option<File>> {
        let file = options.open(path)?;
        // A reader holds the lock for an instant, to see whether it is free.
        let is_busy = is_refused(&file, libc::LOCK_EX) && {
            std::thread::sleep(Duration::from_millis(2));
            is_refused(&file, libc::LOCK_EX)
        };
        Ok((!is_busy).then_some(file))
    }

    pub fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| is_refused(&file, libc::LOCK_SH))
    }
}

#[cfg(windows)]
mod lock {
    use std::os::windows::fs::OpenOptionsExt;

    use super::{File, OpenOptions, Path, io};

    /// `FILE_SHARE_READ | FILE_SHARE_DELETE`: anything but another writer.
    const ALL_BUT_WRITERS: u32 = 0x1 | 0x4;
    const ERROR_SHARING_VIOLATION: i32 = 32;

    pub fn open(options: &mut OpenOptions, path: &Path) -> io::Result<Option<File>> {
        match options.share_mode(ALL_BUT_WRITERS).open(path) {
            Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => Ok(None),
            opened => opened.map(Some),
        }
    }

    pub fn is_held(path: &Path) -> bool {
        matches!(open(OpenOptions::new().read(true), path), Ok(None))
    }
}
