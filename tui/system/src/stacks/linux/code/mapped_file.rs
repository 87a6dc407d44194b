//! Opens the very file that a process had mapped when it was sampled.
//!
//! By then another file may have taken its name, or even its inode, or it may have been written
//! over. Names from such a file would be wrong, so a file counts only if it has not changed since.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use foldhash::HashMap;
use phasetop_ledger::Pid;

use super::debug_file::Roots;
use super::image::{FileVersion, Image};
use super::module::Module;
use crate::procfs::{Mapping, Task};
use crate::stacks::platform::clock;
use crate::stacks::sample::Moment;

/// Once this many modules are open, those that no process uses any more are closed.
const MOST_MODULES: usize = 128;
pub const VDSO: &str = "[vdso]";

/// A file that is, or has been, behind a mapping.
pub struct MappedFile {
    path: PathBuf,
    facts: Metadata,
    task: Task,
}

impl MappedFile {
    pub fn find(task: Task, mapping: &Mapping) -> Option<Self> {
        let at = |path: PathBuf| {
            Some(Self { facts: fs::metadata(&path).ok().filter(Metadata::is_file)?, path, task })
        };
        let with_inode = |path| at(path).filter(|file| file.facts.ino() == mapping.inode);
        // The path is the process's own, which may be in a container.
        let in_its_root = task.path("root").join(mapping.path.strip_prefix("/").ok()?);
        // Following this link takes privilege.
        let link = task.mapped_file(mapping);
        // An overlay file system may give a mapping and `stat` different devices and inodes.
        let is_on_overlay = |file: &Self| !mapping.is_deleted && file.facts.dev() != mapping.device;
        with_inode(in_its_root.clone())
            .or_else(|| with_inode(task.path("exe")))
            .or_else(|| with_inode(link))
            .or_else(|| with_inode(mapping.path.clone()))
            .or_else(|| at(in_its_root).filter(is_on_overlay))
    }

    pub fn version(&self) -> FileVersion {
        FileVersion::of(&self.facts)
    }

    /// It goes by the inode's time of change, which no program can set back as `cp -p` does with
    /// the time of modification. That time may be early by a [`clock::tick`].
    pub fn has_changed_since(&self, moment: Moment) -> bool {
        let (seconds, nanos) = (self.facts.ctime().max(0) as u64, self.facts.ctime_nsec() as u32);
        // A time in the future comes from a file server's clock, and tells nothing.
        let age = SystemTime::now().duration_since(UNIX_EPOCH + Duration::new(seconds, nanos));
        age.is_ok_and(|age| age < clock::since(moment))
    }
}

/// The modules of all processes. A build starts one compiler many times, and it is read once.
#[derive(Default)]
pub struct Modules {
    /// A file's name is part of its frames, so one file under two names is two modules.
    files: HashMap<(PathBuf, Option<FileVersion>), Arc<Module>>,
    vdso: Option<Arc<Module>>,
}

impl Modules {
    /// Without a file, the module has a name and no contents.
    pub fn load(&mut self, mapping: &Mapping, file: Option<&MappedFile>) -> Arc<Module> {
        if mapping.path == Path::new(VDSO) {
            let vdso = || Arc::new(Module::new(VDSO.into(), read_own_vdso().map(Image::Memory)));
            return Arc::clone(self.vdso.get_or_insert_with(vdso));
        }
        let key = (mapping.path.clone(), file.map(MappedFile::version));
        if self.files.len() >= MOST_MODULES && !self.files.contains_key(&key) {
            self.files.retain(|_, module| Arc::strong_count(module) > 1);
        }
        let read = || {
            let image = file.and_then(|file| Image::open_version(&file.path, file.version()));
            let mut module = Module::new(mapping.path.clone(), image);
            if let Some(file) = file {
                (module.built, module.roots) = (file.facts.modified().ok(), Roots::of(file.task));
            }
            Arc::new(module)
        };
        Arc::clone(self.files.entry(key).or_insert_with(read))
    }
}

/// The vDSO is the same in every 64-bit process, and we may always read our own.
fn read_own_vdso() -> Option<Vec<u8>> {
    let task = Task::main_thread_of(Pid(std::process::id()));
    let addresses = task.maps()?.named(VDSO)?.addresses.clone();
    task.read_memory(addresses.start, (addresses.end - addresses.start) as usize).ok()
}
