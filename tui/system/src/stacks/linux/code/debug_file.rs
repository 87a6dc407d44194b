//! Finds the file that holds a module's debug information, where that has been split off. The
//! places are those that gdb looks in.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use lzma_rust2::XzReader;
use object::{Object, ObjectSection};

use super::image::{Image, ObjectFile};
use crate::procfs::Task;

const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// The file systems in which a path may be meant: the sampled process's, and then ours.
#[derive(Default)]
pub struct Roots {
    /// The root of a process in another mount namespace. It is held open, since the process may have
    /// ended by the time that its code is named.
    foreign: Option<File>,
}

impl Roots {
    pub fn of(task: Task) -> Self {
        let [its, ours] = [task.path("ns/mnt"), "/proc/self/ns/mnt".into()].map(fs::read_link);
        Self {
            foreign: (its.ok() != ours.ok()).then(|| File::open(task.path("root")).ok()).flatten(),
        }
    }

    /// The file at `path` in each of them that has one.
    pub fn open(&self, path: &Path) -> impl Iterator<Item = Image> + use<> {
        let within = |root: &File| {
            let root = PathBuf::from(format!("/proc/self/fd/{}", root.as_raw_fd()));
            Some(root.join(path.strip_prefix("/").ok()?))
        };
        let paths = self.foreign.as_ref().and_then(within).into_iter().chain([path.to_owned()]);
        paths.filter_map(|path| Image::open(&path))
    }
}

/// The debug file of the module at `path`, and the path at which it was found. One that was made
/// from another build is not taken.
pub fn find(roots: &Roots, path: &Path, module: &ObjectFile<'_>) -> Option<(Image, PathBuf)> {
    let (build_id, link) =
        (module.build_id().ok().flatten(), module.gnu_debuglink().ok().flatten());
    let mut places = Vec::from_iter(build_id.and_then(place_by_build_id));
    if let (Some((name, _)), Some(folder)) = (link, path.parent()) {
        let mirror = Path::new(DEBUG_FOLDER).join(folder.strip_prefix("/").unwrap_or(folder));
        let folders = [folder.into(), folder.join(".debug"), mirror];
        places.extend(folders.map(|folder| folder.join(OsStr::from_bytes(name))));
    }
    let is_of_this_build = |image: &Image| match build_id {
        Some(build_id) => has_build_id(image, build_id),
        None => image.checksum() == link.map(|(_, checksum)| checksum),
    };
    // A debug file may have the module's own name, in another folder.
    places.retain(|place| place != path);
    places.into_iter().find_map(|place| Some((roots.open(&place).find(is_of_this_build)?, place)))
}

/// The file that some distributions pack into a stripped module. It has symbols, and no lines.
pub fn embedded(module: &ObjectFile<'_>) -> Option<Image> {
    const MOST_BYTES: u32 = 256 << 20;
    let packed = module.section_by_name(".gnu_debugdata")?.data().ok()?;
    let (reader, mut bytes) =
        (XzReader::new_mem_limit(packed, false, MOST_BYTES >> 10), Vec::new());
    reader.take(MOST_BYTES.into()).read_to_end(&mut bytes).ok()?;
    Some(Image::Memory(bytes))
}

/// The file into which `dwz` has moved what several debug files have in common. `path` is that of
/// the debug file.
pub fn supplement(roots: &Roots, path: &Path, debug_file: &ObjectFile<'_>) -> Option<Image> {
    let (name, build_id) = debug_file.gnu_debugaltlink().ok()??;
    let places = [path.with_file_name(OsStr::from_bytes(name)), place_by_build_id(build_id)?];
    places.iter().flat_map(|place| roots.open(place)).find(|image| has_build_id(image, build_id))
}

/// The `.dwp` files that may belong to a module whose DWARF is at `debug_path`.
pub fn packages(roots: &Roots, module: &Path, debug_path: &Path) -> impl Iterator<Item = Image> {
    let name = module.file_name().unwrap_or_default();
    let mut places = vec![
        module.into(),
        debug_path.with_file_name(name),
        debug_path.into(),
        Path::new(DEBUG_FOLDER).join(name),
    ];
    places.dedup();
    places.into_iter().flat_map(|place| roots.open(&place.with_added_extension("dwp")))
}

fn place_by_build_id(build_id: &[u8]) -> Option<PathBuf> {
    let (first, rest) = build_id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    Some(format!("{DEBUG_FOLDER}/.build-id/{first:02x}/{rest}.debug").into())
}

fn has_build_id(image: &Image, build_id: &[u8]) -> bool {
    image.parser().parse().is_some_and(|file| file.build_id() == Ok(Some(build_id)))
}
