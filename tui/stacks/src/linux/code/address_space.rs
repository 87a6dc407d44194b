//! Finds the module behind an address of a process.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::module::{CodeAddress, Image, Module};
use crate::sample::{Moment, ProcessId};
use crate::system::clock;
use crate::system::procfs::{Mapping, Maps, Task};

/// The mappings are read again when they are this old, in case a library has been unloaded and
/// another has taken its place.
const OLDEST_MAPS: Duration = Duration::from_millis(250);
/// An address outside the known mappings has them read again, but no more often than this.
const YOUNGEST_MAPS: Duration = Duration::from_millis(2);
/// Once this many modules are open, those that no process uses any more are closed.
const MOST_MODULES: usize = 128;
const VDSO: &str = "[vdso]";

/// Tells files apart, and one file from what it was before it was written over.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct FileVersion {
    device: u64,
    inode: u64,
    len: u64,
    modified: (i64, i64),
}

/// The modules of all processes. A build starts one compiler many times, and it is read once.
#[derive(Default)]
pub struct Modules {
    files: HashMap<FileVersion, Arc<Module>>,
    vdso: Option<Arc<Module>>,
}

impl Modules {
    fn load(&mut self, task: Task, mapping: &Mapping) -> Arc<Module> {
        if mapping.path == Path::new(VDSO) {
            let vdso = || Arc::new(Module::new(VDSO.into(), read_own_vdso().map(Image::Memory)));
            return Arc::clone(self.vdso.get_or_insert_with(vdso));
        }
        let Some((file, version)) = open_mapped_file(task, mapping) else {
            return Arc::new(Module::new(mapping.path.clone(), None));
        };
        if self.files.len() >= MOST_MODULES {
            self.files.retain(|_, module| Arc::strong_count(module) > 1);
        }
        let module = || Arc::new(Module::new(mapping.path.clone(), Image::map(file)));
        Arc::clone(self.files.entry(version).or_insert_with(module))
    }
}

/// The vDSO is the same in every 64-bit process, and we may always read our own.
fn read_own_vdso() -> Option<Vec<u8>> {
    let task = Task::main_thread_of(ProcessId(std::process::id()));
    let addresses = Maps::read(&task.path("maps"))?.named(VDSO)?.addresses.clone();
    task.read_memory(addresses.start, (addresses.end - addresses.start) as usize).ok()
}

/// Opens the very file that is mapped, and never another that has since taken its name.
fn open_mapped_file(task: Task, mapping: &Mapping) -> Option<(File, FileVersion)> {
    let open = |path: PathBuf, inode: Option<u64>| {
        let facts = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?;
        let version = FileVersion {
            device: facts.dev(),
            inode: facts.ino(),
            len: facts.len(),
            modified: (facts.mtime(), facts.mtime_nsec()),
        };
        let is_right_file = inode.is_none_or(|inode| inode == version.inode);
        Some((is_right_file.then(|| File::open(path))?.ok()?, version))
    };
    let (inode, range) = (Some(mapping.inode), &mapping.addresses);
    // The path is the process's own, which may be in a container. The inode is not compared here,
    // since an overlay file system may give `maps` and `stat` different ones.
    let in_its_root = task.path("root").join(mapping.path.strip_prefix("/").ok()?);
    // Following this link takes privilege.
    let link = format!("/proc/{}/map_files/{:x}-{:x}", task.process.0, range.start, range.end);
    (!mapping.is_deleted)
        .then(|| open(in_its_root, None))
        .flatten()
        .or_else(|| open(task.path("exe"), inode))
        .or_else(|| open(link.into(), None))
        .or_else(|| open(mapping.path.clone(), inode))
}

/// One process's mappings, and the modules of those that samples have led to.
#[derive(Default)]
pub struct AddressSpace {
    maps: Arc<Maps>,
    read_at: Option<Moment>,
    program: Option<(u64, u64)>,
    /// The process ran another program before this moment, whose mappings we no longer have.
    replaced_at: Moment,
    modules: HashMap<Mapping, Arc<Module>>,
}

impl AddressSpace {
    /// The mappings, which are read again if they are old or the process has called `exec`.
    pub fn current_maps(&mut self, task: Task) -> &Arc<Maps> {
        let program = task.program().or(self.program);
        if program != self.program {
            let replaced_at = self.program.map(|_| clock::now()).unwrap_or_default();
            *self = Self { program, replaced_at, ..Self::default() };
        }
        self.read_maps_if_older(task, OLDEST_MAPS);
        &self.maps
    }

    /// Whether the mappings are those of the program that the process ran at that moment.
    pub fn holds_at(&self, moment: Moment) -> bool {
        moment >= self.replaced_at
    }

    fn read_maps_if_older(&mut self, task: Task, age: Duration) {
        if self.read_at.is_some_and(|read_at| clock::since(read_at) < age) {
            return;
        }
        // The last mappings of a process that has ended are kept for its last samples.
        if let Some(maps) = Maps::read(&task.path("maps")) {
            self.modules.retain(|known, _| maps.containing(known.addresses.start) == Some(known));
            (self.maps, self.read_at) = (Arc::new(maps), Some(clock::now()));
        }
    }

    pub fn is_code(&self, address: u64) -> bool {
        self.maps.containing(address).is_some_and(|mapping| mapping.is_executable)
    }

    /// `None` if there is no code at the address.
    pub fn locate(
        &mut self,
        task: Task,
        address: u64,
        modules: &mut Modules,
    ) -> Option<CodeAddress> {
        if !self.is_code(address) {
            self.read_maps_if_older(task, YOUNGEST_MAPS);
        }
        let mapping = self.maps.containing(address).filter(|mapping| mapping.is_executable)?;
        if !mapping.path.is_absolute() && mapping.path != Path::new(VDSO) {
            return Some(CodeAddress { module: None, address });
        }
        if !self.modules.contains_key(mapping) {
            self.modules.insert(mapping.clone(), modules.load(task, mapping));
        }
        let module = Arc::clone(&self.modules[mapping]);
        let address = module.address_at(address - mapping.addresses.start + mapping.offset);
        Some(CodeAddress { module: Some(module), address })
    }
}
