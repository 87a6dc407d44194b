//! A module is the file of a program or of a shared library. Addresses in it are those that the
//! file itself gives, wherever a process has loaded it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use object::{Architecture, Object, ObjectSegment};

use super::call_frames::{CallFrames, FrameFacts};
use super::debug_file::Roots;
use super::image::{Image, ImageParser};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModuleId(u64);

/// A part of the file that is loaded into memory.
struct Segment {
    address: u64,
    offset: u64,
    len: u64,
}

pub struct Module {
    pub id: ModuleId,
    /// As the process that loaded it sees it.
    pub path: PathBuf,
    /// `None` if the file could not be read.
    pub image: Option<Arc<Image>>,
    /// When its file was last modified. For Python, it is when the process started.
    pub built: Option<SystemTime>,
    /// Where its debug files are looked for.
    pub roots: Roots,
    segments: Vec<Segment>,
    pub call_frames: Vec<CallFrames>,
    /// A Python function is a module of its own, with this name. Its path is that of its source,
    /// and its addresses are the numbers of lines.
    pub python_function: Option<String>,
}

impl Module {
    pub fn new(path: PathBuf, image: Option<Image>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let image = image.map(Arc::new);
        let parser = image.as_deref().map(Image::parser);
        let file = parser.as_ref().and_then(ImageParser::parse);
        let segments = file.iter().flat_map(|file| file.segments()).map(|segment| {
            let (offset, len) = segment.file_range();
            Segment { address: segment.address(), offset, len }
        });
        let segments = segments.collect();
        let file = file.filter(|file| file.architecture() == Architecture::X86_64);
        let call_frames = file.map(|file| CallFrames::read(&file)).unwrap_or_default();
        let id = ModuleId(NEXT_ID.fetch_add(1, Relaxed));
        let (built, roots, python_function) = Default::default();
        Self {
            id,
            path,
            image: image.clone(),
            built,
            roots,
            segments,
            call_frames,
            python_function,
        }
    }

    pub fn of_python_function(file: &str, name: &str, built: Option<SystemTime>) -> Self {
        Self { python_function: Some(name.into()), built, ..Self::new(file.into(), None) }
    }

    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The address of a byte of the file. It is the offset itself if the file could not be read.
    pub fn address_at(&self, offset: u64) -> u64 {
        let address = self.segments.iter().find_map(|segment| {
            let within = offset.checked_sub(segment.offset).filter(|&at| at < segment.len)?;
            segment.address.checked_add(within)
        });
        address.unwrap_or(offset)
    }

    /// The machine code from one address up to another.
    pub fn code(&self, start: u64, end: u64) -> Option<Vec<u8>> {
        let offset = self.segments.iter().find_map(|segment| {
            let within = start.checked_sub(segment.address).filter(|&at| at < segment.len)?;
            segment.offset.checked_add(within)
        })?;
        let end = offset.checked_add(end.checked_sub(start)?)?;
        self.image.as_ref()?.copy(offset as usize..end as usize)
    }

    pub fn frame_facts(&self, address: u64) -> Option<FrameFacts> {
        Some(self.frame_facts_and_section(address)?.0)
    }

    /// Also gives the position in `call_frames` of the section that has the facts.
    pub fn frame_facts_and_section(&self, address: u64) -> Option<(FrameFacts, usize)> {
        let mut sections = self.call_frames.iter().enumerate();
        sections.find_map(|(position, section)| Some((section.facts(address)?, position)))
    }
}

/// The place of an instruction, which means the same in every process that has loaded its module.
#[derive(Clone)]
pub struct CodeAddress {
    /// `None` for code that is in no file, such as what a just-in-time compiler has made.
    pub(super) module: Option<Arc<Module>>,
    pub(super) address: u64,
}

/// Stands for a [`CodeAddress`] in a cache, without keeping its module open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AddressKey(Option<(ModuleId, u64)>);

impl CodeAddress {
    /// When the code was made from its source.
    pub fn built(&self) -> Option<SystemTime> {
        self.module.as_ref()?.built
    }

    pub fn key(&self) -> AddressKey {
        AddressKey(self.module.as_ref().map(|module| (module.id, self.address)))
    }
}

impl fmt::Debug for CodeAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let module = self.module.as_ref().map(|module| module.name()).unwrap_or_default();
        write!(formatter, "{module}+{:#x}", self.address)
    }
}
