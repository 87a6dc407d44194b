//! A module's DWARF, with the parts of it that are in other files.
//!
//! addr2line has a loader for this, but that maps the files. `image.rs` says why we must not.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use addr2line::gimli::{self, AbbreviationsCacheStrategy, Dwarf, DwarfPackage, Reader};
use addr2line::{Context, FrameIter, LookupContinuation, LookupResult, SplitDwarfLoad};
use md5::{Digest, Md5};

use super::debug_file::{self, Roots};
use super::image::{Image, ObjectFile};
use super::module::Module;
use super::section::ElfSection;

/// The endings of files that any unit may include from anywhere.
const HEADERS: [&str; 10] = ["h", "hh", "hpp", "hxx", "h++", "inc", "inl", "ipp", "tcc", "def"];

pub struct DebugInfo {
    context: Context<ElfSection>,
    /// The `.dwp` files beside the module and beside its debug file.
    packages: Vec<DwarfPackage<ElfSection>>,
}

impl DebugInfo {
    /// `image` holds the module's DWARF, parses as `file`, and was found at `path`.
    pub fn read(
        module: &Module,
        image: &Arc<Image>,
        file: &ObjectFile<'_>,
        path: &Path,
    ) -> Option<Self> {
        let mut dwarf = Dwarf::load(|id| ElfSection::load(image, file, Some(id.name()))).ok()?;
        if let Some(supplement) = debug_file::supplement(&module.roots, path, file).map(Arc::new) {
            let parser = supplement.parser();
            let file = parser.parse()?;
            dwarf.load_sup(|id| ElfSection::load(&supplement, &file, Some(id.name()))).ok()?;
        }
        dwarf.populate_abbreviations_cache(AbbreviationsCacheStrategy::Duplicates);
        let packages = debug_file::packages(&module.roots, &module.path, path);
        let packages = packages.filter_map(read_package).collect();
        Some(Self { context: Context::from_dwarf(dwarf).ok()?, packages })
    }

    /// The functions at an address, innermost first.
    pub fn find_frames(
        &self,
        roots: &Roots,
        address: u64,
    ) -> gimli::Result<FrameIter<'_, ElfSection>> {
        let mut lookup = self.context.find_frames(address);
        loop {
            lookup = match lookup {
                LookupResult::Output(frames) => return frames,
                LookupResult::Load { load, continuation } => {
                    let packaged = |package: &DwarfPackage<ElfSection>| {
                        package.find_cu(load.dwo_id, &load.parent).ok()?
                    };
                    let unit = self.packages.iter().find_map(packaged);
                    continuation
                        .resume(unit.or_else(|| find_split_unit(roots, &load)).map(Arc::new))
                }
            };
        }
    }

    /// Whether the unit at an address can have been compiled from a file that it names as `named`.
    /// A `#line` directive can name any file. `None` if the unit has no fact to tell by. The frames
    /// at the address must have been asked for.
    pub fn may_be_source(
        &self,
        address: u64,
        named: &Path,
        real_path: &Path,
        text: &[u8],
    ) -> Option<bool> {
        let unit = self.context.find_dwarf_and_unit(address).skip_all_loads()?;
        let path =
            |name: &ElfSection| Some(PathBuf::from(OsStr::from_bytes(&name.to_slice().ok()?)));
        let header = unit.line_program.as_ref().map(|program| program.header());
        let files = header.filter(|it| it.file_has_md5()).map_or(&[][..], |it| it.file_names());
        let namesakes = files.iter().filter(|file| {
            let name = unit.attr_string(file.path_name()).ok().and_then(|name| path(&name));
            name.is_some_and(|name| name.file_name() == named.file_name())
        });
        let digests: Vec<_> = namesakes.map(|file| *file.md5()).collect();
        if !digests.is_empty() {
            // GNU's assembler writes the bytes in reverse.
            let own: [u8; 16] = Md5::digest(text).into();
            return Some(digests.iter().any(|one| *one == own || one.iter().rev().eq(&own)));
        }
        let folder = path(unit.comp_dir.as_ref()?)?;
        // GCC's optimizer at link time makes units of this name out of many files.
        let name = path(unit.name.as_ref()?).filter(|name| !name.ends_with("<artificial>"))?;
        let main_file = folder.join(name);
        let ending = real_path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        // A unit of Rust, named `FILE/@/PART`, has generic code from the folders of other crates.
        let is_shared = HEADERS.contains(&&*ending)
            || (ending == "rs" && main_file.to_string_lossy().contains(".rs"));
        let real_main = main_file.canonicalize().ok();
        let folders =
            [Some(&*folder), main_file.parent(), real_main.as_deref().and_then(Path::parent)];
        let mut folders = folders.into_iter().filter_map(|folder| folder?.canonicalize().ok());
        Some(is_shared || folders.any(|folder| real_path.starts_with(folder)))
    }
}

fn read_package(image: Image) -> Option<DwarfPackage<ElfSection>> {
    let image = Arc::new(image);
    let parser = image.parser();
    let file = parser.parse()?;
    DwarfPackage::load(|id| ElfSection::load(&image, &file, id.dwo_name()), ElfSection::empty())
        .ok()
}

fn find_split_unit(roots: &Roots, load: &SplitDwarfLoad<ElfSection>) -> Option<Dwarf<ElfSection>> {
    let mut path = PathBuf::new();
    for part in load.comp_dir.iter().chain([load.path.as_ref()?]) {
        path.push(OsStr::from_bytes(&part.to_slice().ok()?));
    }
    roots.open(&path).find_map(|open| read_split_unit(&open, load))
}

/// Reads a `.dwo` file, unless it is of another build.
fn read_split_unit(open: &Image, load: &SplitDwarfLoad<ElfSection>) -> Option<Dwarf<ElfSection>> {
    // A program may have thousands of these files, so each is copied and closed.
    let image = Arc::new(Image::Memory(open.copy(0..open.len())?));
    let parser = image.parser();
    let file = parser.parse()?;
    let mut dwarf = Dwarf::load(|id| ElfSection::load(&image, &file, id.dwo_name())).ok()?;
    let unit = dwarf.unit(dwarf.units().next().ok()??).ok()?;
    dwarf.make_dwo(&load.parent);
    (unit.dwo_id == Some(load.dwo_id)).then_some(dwarf)
}
