//! Puts Python's frames in the place of the interpreter's own in a native stack.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use object::{Object, ObjectSection, ObjectSymbol};
use phasetop_ledger::Pid;
use phasetop_ledger::name::GIL_WAIT;

use super::image::ImageParser;
use super::module::{CodeAddress, Module, ModuleId};
use crate::procfs::{self, Maps, Task};
use crate::stacks::platform::cpython::{MOST_FRAMES, PythonFrame, PythonFunction};
use crate::stacks::sample::{CallStack, Truncation};

/// The kernel tells when a process started only to within this time.
const CLOCK_TICK: Duration = Duration::from_millis(10);
/// Each cache is emptied when it has this many entries.
const MOST_CACHED: usize = 1 << 16;
/// It stands for the frames of a sample that could not be read in time.
const UNKNOWN_FRAMES: &str = "(unknown Python code)";
/// How the files of the C library and of what it comes with are named.
const C_LIBRARY: [&str; 7] =
    ["libc.so", "libc-", "libm.so", "libpthread", "ld-linux", "ld-musl", "[vdso]"];

/// What a module is to a Python program.
#[derive(Clone)]
enum ModuleRole {
    Interpreter {
        /// The addresses of the function that runs bytecode.
        evaluator: Range<u64>,
        /// The offsets in the file of the interpreter's state, which holds the GIL.
        state: Range<u64>,
    },
    CLibrary,
    /// An extension, a library that one uses, or a program that embeds Python.
    Other,
}

fn is_interpreter_name(file_name: &str) -> bool {
    let versions = ["python", "libpython", "pypy", "libpypy"].map(|it| file_name.strip_prefix(it));
    versions.iter().flatten().any(|version| version.starts_with(['2', '3']))
}

impl ModuleRole {
    fn of(module: &Module) -> Self {
        let name = module.name();
        let parser = module.image.as_ref().map(|image| image.parser());
        let file = parser.as_ref().and_then(ImageParser::parse);
        let section = file.as_ref().and_then(|file| file.section_by_name(".PyRuntime"));
        let state = section.and_then(|section| section.file_range());
        // Only CPython 3.10 and later have that section.
        if state.is_none() && !is_interpreter_name(&name) {
            let is_c_library = C_LIBRARY.iter().any(|start| name.starts_with(start));
            return if is_c_library { Self::CLibrary } else { Self::Other };
        }
        let mut symbols = file.iter().flat_map(|file| file.dynamic_symbols().chain(file.symbols()));
        let evaluator = symbols.find(|symbol| symbol.name() == Ok("_PyEval_EvalFrameDefault"));
        let range = |(start, len): (u64, u64)| start..start.saturating_add(len);
        Self::Interpreter {
            evaluator: range(evaluator.map_or((0, 0), |it| (it.address(), it.size()))),
            state: range(state.unwrap_or_default()),
        }
    }
}

#[derive(Default)]
pub struct StackMerger {
    roles: HashMap<ModuleId, ModuleRole>,
    /// A module for each Python function, by its file and its name.
    functions: HashMap<(String, String), Arc<Module>>,
}

impl StackMerger {
    fn role(&mut self, place: &CodeAddress) -> ModuleRole {
        let Some(module) = &place.module else { return ModuleRole::Other };
        if self.roles.len() >= MOST_CACHED {
            self.roles.clear();
        }
        self.roles.entry(module.id).or_insert_with(|| ModuleRole::of(module)).clone()
    }

    /// The innermost module in the stack that is a Python interpreter, and where its state is.
    fn interpreter(&mut self, stack: &CallStack<CodeAddress>) -> Option<(Arc<Module>, Range<u64>)> {
        stack.addresses.iter().find_map(|place| match self.role(place) {
            ModuleRole::Interpreter { state, .. } => Some((place.module.clone()?, state)),
            ModuleRole::CLibrary | ModuleRole::Other => None,
        })
    }

    /// The name of the interpreter's file, if the stack passes through one. A stack that is cut may
    /// do so unseen, and then the process's program decides.
    pub fn interpreter_name(
        &mut self,
        process: Pid,
        stack: &CallStack<CodeAddress>,
    ) -> Option<String> {
        self.interpreter(stack).map(|(module, _)| module.name()).or_else(|| {
            stack.cut?;
            let program = std::fs::read_link(Task::main_thread_of(process).path("exe")).ok()?;
            Some(program.file_name()?.to_str()?.to_owned()).filter(|name| is_interpreter_name(name))
        })
    }

    /// Whether the futex that a thread with this stack sleeps on is the GIL's. Every other lock of
    /// the interpreter sleeps on one outside its state.
    pub fn is_gil(&mut self, futex: u64, stack: &CallStack<CodeAddress>, maps: &Maps) -> bool {
        self.interpreter(stack).zip(maps.containing(futex)).is_some_and(|((module, state), map)| {
            map.path == module.path && state.contains(&(futex - map.addresses.start + map.offset))
        })
    }

    /// `python` is innermost first, as the native stack is. The interpreter's own code, and the C
    /// library and the kernel where it calls them, count for the line of Python that they work for.
    pub fn merge(
        &mut self,
        process: Pid,
        native: &CallStack<CodeAddress>,
        python: &[PythonFrame],
    ) -> CallStack<CodeAddress> {
        let roles: Vec<ModuleRole> = native.addresses.iter().map(|it| self.role(it)).collect();
        let is_evaluator = |at: usize| {
            matches!(&roles[at], ModuleRole::Interpreter { evaluator, .. }
                if evaluator.contains(&native.addresses[at].address))
        };
        let is_interpreter = |at: &usize| matches!(roles[*at], ModuleRole::Interpreter { .. });
        // One call of the evaluator runs a chain of Python's calls, from its entry frame inwards.
        let mut chains =
            python[..python.len().min(MOST_FRAMES)].split_inclusive(|frame| frame.is_entry);
        // The two stacks are of slightly different moments, so their calls may not pair up. The
        // innermost calls of the evaluator may have returned, and then get no chain. Chains that are
        // left over go to the place `last`, or else to the end.
        let is_whole = native.cut.is_none() && python.len() <= MOST_FRAMES;
        let mut evaluators: Vec<usize> = (0..roles.len()).filter(|&at| is_evaluator(at)).collect();
        if is_whole {
            evaluators.drain(..evaluators.len().saturating_sub(chains.clone().count()));
        }
        let last = evaluators.pop().or_else(|| (0..roles.len()).find(is_interpreter));
        let mut addresses = Vec::new();
        for (at, place) in native.addresses.iter().enumerate() {
            let caller = roles[at..].iter().find(|role| !matches!(role, ModuleRole::CLibrary));
            if Some(at) == last && !is_whole {
                break;
            } else if Some(at) == last {
                addresses.extend(chains.by_ref().flatten().map(|it| self.place_of(process, it)));
            } else if evaluators.binary_search(&at).is_ok() {
                let chain = chains.next().unwrap_or_default();
                addresses.extend(chain.iter().map(|frame| self.place_of(process, frame)));
            } else if matches!(caller, Some(ModuleRole::Other)) {
                addresses.push(place.clone());
            }
        }
        addresses.extend(chains.flatten().map(|frame| self.place_of(process, frame)));
        CallStack {
            is_in_kernel: native.is_in_kernel
                && !addresses.first().is_some_and(CodeAddress::is_python),
            cut: (python.len() > MOST_FRAMES).then_some(Truncation::TooDeep),
            addresses,
            ..*native
        }
    }

    /// As [`Self::merge`], with one frame that says so in the place of all of Python's.
    pub fn merge_unknown(
        &mut self,
        process: Pid,
        native: &CallStack<CodeAddress>,
    ) -> CallStack<CodeAddress> {
        let function = Arc::new(PythonFunction::new("", UNKNOWN_FRAMES));
        self.merge(process, native, &[PythonFrame { function, line: 0, is_entry: true }])
    }

    /// Puts a frame that says so on top of the stack.
    pub fn mark_gil_wait(&mut self, stack: &mut CallStack<CodeAddress>) {
        stack
            .addresses
            .insert(0, CodeAddress { module: Some(self.function(None, "", GIL_WAIT)), address: 0 });
        stack.waits_for_gil = true;
    }

    fn place_of(&mut self, process: Pid, frame: &PythonFrame) -> CodeAddress {
        let module = Some(self.function(Some(process), &frame.function.file, &frame.function.name));
        CodeAddress { module, address: frame.line.into() }
    }

    fn function(&mut self, process: Option<Pid>, file: &str, name: &str) -> Arc<Module> {
        if self.functions.len() >= MOST_CACHED {
            self.functions.clear();
        }
        let start = || {
            Some(
                SystemTime::now() + 2 * CLOCK_TICK - Duration::from_nanos(procfs::age(process?)?.0),
            )
        };
        let create = || Arc::new(Module::of_python_function(file, name, start()));
        Arc::clone(self.functions.entry((file.into(), name.into())).or_insert_with(create))
    }
}

impl CodeAddress {
    pub(in crate::stacks) fn is_python(&self) -> bool {
        self.module.as_ref().is_some_and(|module| module.python_function.is_some())
    }
}

#[test]
fn python_takes_the_place_of_the_interpreter_between_the_frames_of_extensions() {
    let mut merger = StackMerger::default();
    let mut merged = |native: &str, python: &str| {
        let places = native.split(' ').map(|name| {
            let module = Arc::new(Module::new(name.into(), None));
            if name == "evaluator" {
                merger
                    .roles
                    .insert(module.id, ModuleRole::Interpreter { evaluator: 0..1, state: 0..0 });
            }
            CodeAddress { module: Some(module), address: 0 }
        });
        let native = CallStack { addresses: places.collect(), ..CallStack::default() };
        // A capital letter stands for an entry frame.
        let frames = python.split(' ').map(|name| PythonFrame {
            function: Arc::new(PythonFunction::new(name, name)),
            is_entry: name.starts_with(char::is_uppercase),
            line: 1,
        });
        let stack = merger.merge(Pid(0), &native, &Vec::from_iter(frames));
        let names = stack.addresses.iter().flat_map(|place| &place.module).map(|it| it.name());
        Vec::from_iter(names).join(" ")
    };
    let callback =
        "libc.so.6 python3 evaluator libc.so.6 sort.so python3 evaluator libc.so.6 python3";
    assert_eq!(merged(callback, "a B c D"), "a B libc.so.6 sort.so c D");
    // No function is lost or repeated if Python has returned or called on since the native sample.
    assert_eq!(merged(callback, "c D"), "libc.so.6 sort.so c D");
    assert_eq!(merged("libz.so evaluator host", "A B C"), "libz.so A B C host");
    assert_eq!(merged("blas.so", "a B"), "blas.so a B");
}
