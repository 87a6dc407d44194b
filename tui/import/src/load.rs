//! One load of a file, a folder or a pipe: where its events go, and how far it has come.

use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use phasetop_ledger::Nanos;
use phasetop_ledger::StreamId;
use phasetop_ledger::message::{Hello, Origin};
use phasetop_protocol::event::{Event, Sender};

use super::input_file::InputFile;
use super::options::ImportOptions;
use super::outlet::{self, Outlet};

/// The share of the progress bar that stands for reading. The rest stands for adding up.
const READING_SHARE: f64 = 0.7;
/// Progress is reported each time that this many more bytes have been read.
const PROGRESS_STEP_BYTES: u64 = 1 << 20;

/// What every importer is given besides its input.
pub struct Load {
    /// The name of the run on the screen.
    label: String,
    pub options: ImportOptions,
    /// The folder that is read, or that holds the file. A pipe has none.
    pub folder: Option<PathBuf>,
    sender: Sender,
}

impl Load {
    pub fn of_path(path: &Path, options: &ImportOptions, sender: &Sender) -> Self {
        let label = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into();
        let whole = std::path::absolute(path).ok();
        let folder = whole.and_then(|it| Some(it.ancestors().find(|it| it.is_dir())?.into()));
        Self { label, options: options.clone(), folder, sender: sender.clone() }
    }

    pub fn of_pipe(name: &str, options: &ImportOptions, sender: &Sender) -> Self {
        Self { label: name.into(), options: options.clone(), folder: None, sender: sender.clone() }
    }

    /// Opens the run's stream. `started` is its first moment since the Unix epoch, if known.
    pub fn open_stream(&self, origin: Origin, started: Option<Nanos>) -> Outlet {
        let hello = Hello { label: self.label.clone(), pid: None, started, origin };
        outlet::open(StreamId(0), hello, &self.sender)
    }

    /// Shows a line of a piped log that is not for the importer, such as a compiler's diagnostic.
    pub fn pass_through(&self, line: &str) {
        if self.folder.is_none() {
            self.sender.send(Event::Output(format!("{line}\n").into()));
        }
    }

    pub fn warn(&self, text: String) {
        self.sender.send(Event::Warning(text));
    }

    /// Says so if the user has chosen fields of events for a format that has none.
    pub fn warn_of_unused_options(&self, format: &str) {
        if self.options.has_chosen_fields() {
            self.warn(format!("--phase-from and --function-from do not apply to {format}"));
        }
    }

    /// Reports that this share of the adding up is done. Returns whether anyone still reads.
    pub fn report_added_up(&self, share: f64) -> bool {
        self.sender.send(Event::Progress(READING_SHARE + (1.0 - READING_SHARE) * share))
    }

    /// A meter for files that have `total_bytes` together.
    pub fn meter(&self, total_bytes: u64) -> Meter<'_> {
        Meter { total_bytes, read_bytes: AtomicU64::new(0), sender: &self.sender }
    }
}

/// Opens the files of a load, and reports progress as they are read.
pub struct Meter<'a> {
    total_bytes: u64,
    read_bytes: AtomicU64,
    sender: &'a Sender,
}

impl Meter<'_> {
    pub fn open(&self, path: &Path) -> io::Result<impl Read + use<'_>> {
        Ok(BufReader::with_capacity(
            32 << 10,
            MeteredFile { file: InputFile::open(path)?, meter: self },
        ))
    }
}

struct MeteredFile<'a> {
    file: InputFile,
    meter: &'a Meter<'a>,
}

impl Read for MeteredFile<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let (len, meter) = (self.file.read(bytes)?, self.meter);
        let before = meter.read_bytes.fetch_add(len as u64, Ordering::Relaxed);
        let after = before + len as u64;
        if before / PROGRESS_STEP_BYTES != after / PROGRESS_STEP_BYTES {
            let share = (after as f64 / meter.total_bytes as f64).min(1.0);
            if !meter.sender.send(Event::Progress(share * READING_SHARE)) {
                return Err(ErrorKind::BrokenPipe.into());
            }
        }
        Ok(len)
    }
}
