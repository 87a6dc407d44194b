//! Gives an address its function's name, its line, and the functions that were inlined there.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use foldhash::{HashMap, HashSet};
use object::Object;

use super::debug_file;
use super::debug_info::DebugInfo;
use super::image::{Image, ImageParser};
use super::mapped_file::VDSO;
use super::module::{CodeAddress, Module, ModuleId};
use super::symbol_table::SymbolTable;
use crate::stacks::sample::StackFrame;

/// The name of all code that is in no file. Its addresses mean nothing from one run to the next.
const GENERATED_CODE: &str = "(generated code)";
/// Damaged debug information could claim any number of inlined functions at one address.
const MOST_INLINED: usize = 128;
/// No more modules than this get a hint.
const MOST_HINTS: usize = 3;
/// The system's libraries and programs, and Python's, are stripped as a rule, and nearly every stack
/// passes through one. They get a hint only when their unnamed code has had this many samples.
const SAMPLES_FOR_HINT: u32 = 20;
const SYSTEM_FOLDERS: [&str; 6] = ["/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64"];

/// Reads each module's names when the first of its addresses comes.
#[derive(Default)]
pub struct Symbolizer {
    modules: HashMap<ModuleId, (Weak<Module>, ModuleNames)>,
    hinted: HashSet<PathBuf>,
    hints: Vec<String>,
}

#[derive(Default)]
struct ModuleNames {
    symbols: Option<SymbolTable>,
    debug_info: Option<DebugInfo>,
    /// It has no symbols but those that it exports.
    is_stripped: bool,
    /// How many samples have been in code of it that has no name.
    unnamed_samples: u32,
}

impl Symbolizer {
    /// The frames at an address, innermost first. All but the last are inlined.
    pub fn frames(&mut self, place: &CodeAddress) -> Vec<StackFrame> {
        let Some(module) = &place.module else {
            return vec![frame_without_line(GENERATED_CODE.into(), String::new())];
        };
        if let Some(name) = module.python_function.clone() {
            // Functions of one name are told apart by their modules, so that is the whole path.
            let path = tidy_path(&module.path.to_string_lossy());
            let line = u32::try_from(place.address).ok().filter(|&line| line > 0);
            let file = line.map(|_| path.clone());
            return vec![StackFrame { file, line, ..frame_without_line(name, path) }];
        }
        let names = self.names_of(module);
        let from_debug_info = |info| debug_frames(info, place.address, module);
        let mut frames = names.debug_info.as_ref().map(from_debug_info).unwrap_or_default();
        let mut outermost =
            frames.pop().unwrap_or_else(|| frame_without_line(String::new(), module.name()));
        outermost.is_inlined = false;
        // The symbol has the function's whole path, which the debug information may lack.
        if let Some(name) = names.symbols.as_ref().and_then(|table| table.name_at(place.address)) {
            outermost.name = name.into();
        } else if outermost.name.is_empty() {
            let is_stripped = names.is_stripped;
            let facts = module.frame_facts(place.address);
            let start = facts.map_or(place.address, |facts| facts.function_start);
            outermost.name = format!("{}+{start:#x}", module.name());
            let is_pythons = module.path.to_string_lossy().contains("python3");
            if !is_pythons && !SYSTEM_FOLDERS.iter().any(|it| module.path.starts_with(it)) {
                self.note_missing_name(module, is_stripped);
            }
        }
        frames.retain(|frame| !frame.name.is_empty());
        frames.push(outermost);
        frames
    }

    /// Whether the debug information allows that this file, which a frame at the address names as
    /// `named`, is the one that was compiled.
    pub fn may_be_source(
        &self,
        place: &CodeAddress,
        named: &str,
        real_path: &Path,
        text: &[u8],
    ) -> bool {
        let names = place.module.as_ref().and_then(|module| self.modules.get(&module.id));
        let info = names.and_then(|(_, names)| names.debug_info.as_ref());
        info.and_then(|info| info.may_be_source(place.address, named.as_ref(), real_path, text))
            .unwrap_or(true)
    }

    /// Notes the innermost address of a sample, whose frames have been asked for.
    pub fn note_sample(&mut self, place: &CodeAddress) {
        let Some(module) = &place.module else { return };
        let Some((_, names)) = self.modules.get_mut(&module.id) else { return };
        if names.symbols.as_ref().and_then(|table| table.name_at(place.address)).is_none() {
            names.unnamed_samples = names.unnamed_samples.saturating_add(1);
            if names.unnamed_samples == SAMPLES_FOR_HINT {
                let is_stripped = names.is_stripped;
                self.note_missing_name(module, is_stripped);
            }
        }
    }

    /// Sentences for the user on how to get the names that have been missing. Each comes once.
    pub fn take_hints(&mut self) -> Vec<String> {
        std::mem::take(&mut self.hints)
    }

    fn names_of(&mut self, module: &Arc<Module>) -> &ModuleNames {
        if !self.modules.contains_key(&module.id) {
            self.modules.retain(|_, (module, _)| module.strong_count() > 0);
        }
        let read = || (Arc::downgrade(module), read_names(module).unwrap_or_default());
        &self.modules.entry(module.id).or_insert_with(read).1
    }

    fn note_missing_name(&mut self, module: &Module, is_stripped: bool) {
        let is_read =
            self.modules.get(&module.id).is_some_and(|(_, names)| names.symbols.is_some());
        let why = match is_read {
            true if is_stripped && module.path != Path::new(VDSO) => {
                "is stripped, so its code is shown as offsets: for names, build it with symbols \
                 (cargo: strip = false and debug = 1; C: -g and no -s) or install its debug package"
            }
            false => {
                "has been replaced or cannot be read, so its code is shown as offsets: start the \
                 program again, or run phasetop as root"
            }
            true => return,
        };
        if self.hinted.len() < MOST_HINTS && self.hinted.insert(module.path.clone()) {
            self.hints.push(format!("{} {why}", module.name()));
        }
    }
}

fn read_names(module: &Module) -> Option<ModuleNames> {
    let image = module.image.as_ref()?;
    let parser = image.parser();
    let file = parser.parse()?;
    let find = || debug_file::find(&module.roots, &module.path, &file);
    let (debug_image, debug_path) = (!file.has_debug_symbols()).then(find).flatten().unzip();
    let debug_image = debug_image
        .or_else(|| (!file.has_debug_symbols()).then(|| debug_file::embedded(&file))?)
        .map(Arc::new);
    let debug_parser = debug_image.as_deref().map(Image::parser);
    let debug_file = debug_parser.as_ref().and_then(ImageParser::parse);
    let files: Vec<_> = debug_file.iter().chain([&file]).collect();
    let symbols = SymbolTable::read(&files);
    let dwarf_image = debug_image.as_ref().filter(|_| debug_file.is_some()).unwrap_or(image);
    let dwarf_path = debug_path.as_ref().unwrap_or(&module.path);
    let debug_info = files[0]
        .has_debug_symbols()
        .then(|| DebugInfo::read(module, dwarf_image, files[0], dwarf_path));
    Some(ModuleNames {
        symbols: Some(symbols),
        debug_info: debug_info.flatten(),
        is_stripped: files.iter().all(|file| file.symbol_table().is_none()),
        unnamed_samples: 0,
    })
}

/// All are marked as inlined, and a name is empty where it is not known. There are none if the
/// debug information is damaged, since the last would then pass for the function itself.
fn debug_frames(info: &DebugInfo, address: u64, module: &Module) -> Vec<StackFrame> {
    let Ok(mut found) = info.find_frames(&module.roots, address) else { return Vec::new() };
    let mut frames = Vec::new();
    while frames.len() <= MOST_INLINED {
        let frame = match found.next() {
            Ok(Some(frame)) => frame,
            Ok(None) => return frames,
            Err(_) => break,
        };
        let name = frame.function.as_ref().and_then(|function| function.raw_name().ok());
        frames.push(StackFrame {
            name: name.unwrap_or_default().into_owned(),
            module: module.name(),
            file: frame.location.as_ref().and_then(|location| location.file).map(tidy_path),
            line: frame.location.and_then(|location| location.line),
            is_inlined: true,
        });
    }
    Vec::new()
}

fn frame_without_line(name: String, module: String) -> StackFrame {
    StackFrame { name, module, file: None, line: None, is_inlined: false }
}

/// Takes `.` and `folder/..` out of a path, of which build systems leave many.
fn tidy_path(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/').filter(|&part| part != ".") {
        match parts.last() {
            Some(&last) if part == ".." && !matches!(last, "" | "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

#[test]
fn paths_lose_their_detours() {
    let tidied = ["./io/../linux/read.c", "/a/b/../../c.rs", "../../x.c"].map(tidy_path);
    assert_eq!(tidied, ["linux/read.c", "/c.rs", "../../x.c"]);
}
