//! Walks the frames of one thread.
//!
//! The thread may run meanwhile, so any pointer may lead to memory that has been freed, or that holds
//! the program's data by now. No such data may end up in a report as the name of a function. So a
//! string is taken only from a code object that was alive both before and after the string was read.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use foldhash::HashMap;
use phasetop_ledger::sampling::ThreadId;

use super::layout::{self, MOST_BYTES, OBJECT_LENGTH, OBJECT_TYPE, PythonLayout};
use super::lines::lines_down;
use crate::procfs::Task;
use crate::stacks::platform::clock;
use crate::stacks::sample::Moment;

/// Of a deeper stack, only so many frames and one more are read.
pub const MOST_FRAMES: usize = 512;
/// These bound the work on memory that is not what it seems.
const MOST_THREADS: usize = 4096;
const LONGEST_NAME: u64 = 4096;
const LONGEST_LINE_TABLE: u64 = 1 << 20;
/// The cache of functions is emptied when it holds about so many bytes.
const MOST_CACHED_BYTES: usize = 8 << 20;
/// A walk fails if a frame is freed meanwhile, so it is tried this often.
const TRIES: usize = 5;
/// The usual size of a thread's stack.
const THREAD_STACK_BYTES: u64 = 8 << 20;

#[derive(Default)]
pub struct PythonFunction {
    pub file: String,
    pub name: String,
    first_line: i64,
    line_table: Vec<u8>,
    /// It is a generator or a coroutine, whose frame loses its caller when it is suspended.
    can_suspend: bool,
}

impl PythonFunction {
    pub fn new(file: &str, name: &str) -> Self {
        Self { file: file.into(), name: name.into(), ..Self::default() }
    }
}

pub struct PythonFrame {
    pub function: Arc<PythonFunction>,
    pub line: u32,
    /// Native code has called it, so it is the outermost frame that one call of the evaluator runs.
    pub is_entry: bool,
}

#[derive(Clone, Copy)]
pub struct WantedThread {
    pub task: Task,
    /// The id that the thread has for itself.
    pub own_id: ThreadId,
    /// It is 0 if it is not known.
    pub stack_pointer: u64,
}

/// The start of a thread's state, a frame or an object, as it was at one moment.
struct ObjectStart([u8; MOST_BYTES]);

impl ObjectStart {
    fn word(&self, offset: usize) -> u64 {
        self.0[offset..].first_chunk().map_or(0, |&bytes| u64::from_ne_bytes(bytes))
    }

    fn int(&self, offset: usize) -> i64 {
        (self.word(offset) as i32).into()
    }
}

struct ProcessMemory(File);

impl ProcessMemory {
    /// What lies past the end of a mapping reads as zeros.
    fn fields(&self, address: u64) -> Option<ObjectStart> {
        let mut bytes = [0; MOST_BYTES];
        (self.0.read_at(&mut bytes, address).ok()? > 0).then_some(ObjectStart(bytes))
    }

    fn bytes(&self, address: u64, len: u64) -> Option<Vec<u8>> {
        let mut bytes = vec![0; len as usize];
        self.0.read_exact_at(&mut bytes, address).ok().map(|()| bytes)
    }
}

/// The addresses of a code object and of its file, its name and its table of lines.
type CodeKey = (u64, [u64; 3]);

pub struct FrameReader {
    layout: PythonLayout,
    /// The address of the `PyInterpreterState`.
    interpreter: u64,
    /// The address of the type of code objects, once it has been found.
    code_type: Option<u64>,
    functions: HashMap<CodeKey, Arc<PythonFunction>>,
    cached_bytes: usize,
}

impl FrameReader {
    /// `None` if this version of Python 3 is not known.
    pub fn new(minor: u64, interpreter: u64) -> Option<Self> {
        let (layout, functions) = (PythonLayout::of(minor)?, HashMap::default());
        Some(Self { layout, interpreter, code_type: None, functions, cached_bytes: 0 })
    }

    /// The thread's frames, innermost first, and the moment by which the innermost had been read.
    /// There are none if the thread runs no Python.
    pub fn read(&mut self, thread: WantedThread) -> Option<(Vec<PythonFrame>, Moment)> {
        let memory = ProcessMemory(File::open(thread.task.path("mem")).ok()?);
        (1..=TRIES).find_map(|attempt| {
            let (frames, moment) = self.walk(&memory, self.innermost_frame(&memory, thread)?)?;
            // Unless native code drives that generator, it was suspended while it was read.
            let may_lack_callers = frames.last().is_some_and(|frame| frame.function.can_suspend);
            (!may_lack_callers || frames.len() > MOST_FRAMES || attempt == TRIES)
                .then_some((frames, moment))
        })
    }

    /// Before 3.11, and after a fork in its first releases, Python does not know a thread's id. The
    /// main thread is then the oldest, and any other has its `pthread_t` at the top of its stack.
    fn innermost_frame(&self, memory: &ProcessMemory, thread: WantedThread) -> Option<u64> {
        let PythonLayout { minor, newest_thread, pthread, current_frame, .. } = self.layout;
        let is_main = thread.task.thread.0 == thread.task.process.0;
        let height = |state: &ObjectStart| state.word(pthread).wrapping_sub(thread.stack_pointer);
        let mut next = memory.fields(self.interpreter + newest_thread)?.word(0);
        let mut found: Option<ObjectStart> = None;
        for _ in 0..MOST_THREADS {
            if next == 0 {
                break;
            }
            let state = memory.fields(next)?;
            next = state.word(layout::NEXT_THREAD);
            if minor >= 11 && state.word(pthread + 8) == u64::from(thread.own_id.0) {
                (found, next) = (Some(state), 0);
            } else if is_main || height(&state) < found.as_ref().map_or(THREAD_STACK_BYTES, height)
            {
                found = Some(state);
            }
        }
        match (found.map(|state| state.word(current_frame.0)), current_frame.1) {
            (Some(outer), Some(offset)) => Some(memory.fields(outer.wrapping_add(offset))?.word(0)),
            (frame, _) => Some(frame.unwrap_or(0)),
        }
    }

    fn walk(
        &mut self,
        memory: &ProcessMemory,
        mut next: u64,
    ) -> Option<(Vec<PythonFrame>, Moment)> {
        /// From 3.12 on, a frame with this owner or a later one only marks a call from native code.
        const NATIVE_OWNER: u8 = 3;
        /// From 3.14 on, these bits of a frame's reference to its code are flags.
        const TAG_BITS: u64 = 3;
        let PythonLayout { minor, caller, code, instruction, owner, bytecode, .. } = self.layout;
        let (mut frames, mut moment) = (Vec::<PythonFrame>::new(), None);
        for _ in 0..4 * MOST_FRAMES {
            if next == 0 || frames.len() > MOST_FRAMES {
                return Some((frames, moment.unwrap_or_else(clock::now)));
            }
            let frame = memory.fields(next)?;
            moment.get_or_insert_with(clock::now);
            next = frame.word(caller);
            if minor >= 12 && frame.0[owner] >= NATIVE_OWNER {
                if let Some(called) = frames.last_mut() {
                    called.is_entry = true;
                }
                continue;
            }
            let code = frame.word(code) & !TAG_BITS;
            let function = self.function(memory, code)?;
            let offset = match minor {
                ..=9 => frame.int(instruction),
                10 => 2 * frame.int(instruction),
                _ => frame.word(instruction).wrapping_sub(code + bytecode) as i64,
            };
            let line = function.first_line + lines_down(&function.line_table, offset, minor);
            let is_entry = minor < 11 || (minor == 11 && frame.0[owner] != 0);
            // From 3.13 on, a frame that is in no file checks the result of `__init__`.
            if !["", "__init__"].contains(&&*function.file) {
                frames.push(PythonFrame { function, line: line.try_into().unwrap_or(0), is_entry });
            }
        }
        None
    }

    fn function(&mut self, memory: &ProcessMemory, address: u64) -> Option<Arc<PythonFunction>> {
        /// `CO_GENERATOR`, `CO_COROUTINE` and `CO_ASYNC_GENERATOR`.
        const SUSPENDING_FLAGS: i64 = 0x20 | 0x80 | 0x200;
        let (code, parts @ [file, name, table]) = self.live_code(memory, address)?;
        if let Some(known) = self.functions.get(&(address, parts)) {
            return Some(Arc::clone(known));
        }
        let table_bytes = memory.fields(table)?.word(OBJECT_LENGTH).min(LONGEST_LINE_TABLE);
        let function = Arc::new(PythonFunction {
            file: self.string(memory, file)?,
            name: self.string(memory, name)?,
            first_line: code.int(self.layout.first_line),
            line_table: memory.bytes(table + layout::BYTES_DATA, table_bytes)?,
            can_suspend: code.int(self.layout.flags) & SUSPENDING_FLAGS != 0,
        });
        if self.live_code(memory, address)?.1 != parts {
            return None;
        } else if self.cached_bytes > MOST_CACHED_BYTES {
            (self.functions, self.cached_bytes) = Default::default();
        }
        self.cached_bytes += size_of::<PythonFunction>()
            + function.file.len()
            + function.name.len()
            + function.line_table.len();
        self.functions.insert((address, parts), Arc::clone(&function));
        Some(function)
    }

    /// A code object and the addresses of its parts. `None` if it is anything else, or has been freed.
    fn live_code(
        &mut self,
        memory: &ProcessMemory,
        address: u64,
    ) -> Option<(ObjectStart, [u64; 3])> {
        /// `Py_TPFLAGS_HEAPTYPE`, which a class of the program's has, whatever its name.
        const HEAP_TYPE: u64 = 1 << 9;
        /// The largest size of one of the pools of Python's allocator.
        const POOL_BYTES: u64 = 16 << 10;
        let code = memory.fields(address)?;
        let (references, its_type) = (code.word(0), code.word(OBJECT_TYPE));
        if self.code_type.is_none() {
            let fields = memory.fields(its_type)?;
            let is_code = memory.fields(fields.word(layout::TYPE_NAME))?.0.starts_with(b"code\0");
            self.code_type =
                (is_code && fields.word(layout::TYPE_FLAGS) & HEAP_TYPE == 0).then_some(its_type);
        }
        // A freed object keeps its type. Its count is 0, or is replaced by a link within its pool.
        let is_alive = references as u32 != 0 && references.abs_diff(address) >= POOL_BYTES;
        let parts = self.layout.code_parts.map(|offset| code.word(offset));
        (is_alive && self.code_type == Some(its_type)).then_some((code, parts))
    }

    fn string(&self, memory: &ProcessMemory, address: u64) -> Option<String> {
        let (header, [ascii_bytes, other_bytes]) =
            (memory.fields(address)?, self.layout.string_headers);
        let state = header.0[layout::STRING_STATE];
        let (width, is_compact, is_ascii) = ((state >> 2) & 7, state & 32 != 0, state & 64 != 0);
        let data = match (is_compact, is_ascii) {
            (true, true) => address + ascii_bytes,
            (true, false) => address + other_bytes,
            (false, _) => header.word(other_bytes as usize),
        };
        let bytes =
            memory.bytes(data, header.word(OBJECT_LENGTH).min(LONGEST_NAME) * u64::from(width))?;
        let character = |bytes: &[u8]| {
            let number = bytes.iter().rfold(0, |number, &byte| number << 8 | u32::from(byte));
            char::from_u32(number).unwrap_or(char::REPLACEMENT_CHARACTER)
        };
        [1, 2, 4].contains(&width).then(|| bytes.chunks(width.into()).map(character).collect())
    }
}

#[test]
fn a_name_is_taken_only_from_a_code_object_that_is_alive() {
    let object = |words: &[(usize, u64)]| {
        let mut object = Box::new([0_u64; MOST_BYTES / 8]);
        for &(offset, word) in words {
            object[offset / 8] = word;
        }
        object
    };
    let at = |object: &[u64; MOST_BYTES / 8]| object.as_ptr().expose_provenance() as u64;
    let name = object(&[(0, u64::from_ne_bytes(*b"code\0\0\0\0"))]);
    let [code_type, class] = [0, 1 << 9].map(|flags| object(&[(24, at(&name)), (168, flags)]));
    let text = object(&[(16, 6), (32, 0b110_0100), (48, u64::from_ne_bytes(*b"secret\0\0"))]);
    let memory = ProcessMemory(File::open("/proc/self/mem").unwrap());
    let name_of = |its_type: u64, references: fn(u64) -> u64| {
        let mut code =
            object(&[(8, its_type), (112, at(&text)), (128, at(&text)), (136, at(&name))]);
        code[0] = references(at(&code));
        let function = FrameReader::new(11, 0)?.function(&memory, at(&code))?;
        Some(function.name.clone())
    };
    assert_eq!(name_of(at(&code_type), |_| 1).as_deref(), Some("secret"));
    assert_eq!(name_of(at(&code_type), |_| 0), None);
    assert_eq!(name_of(at(&code_type), |own| own + 256), None);
    assert_eq!([name_of(at(&class), |_| 1), name_of(at(&text), |_| 1)], [None, None]);
}
