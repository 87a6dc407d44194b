//! Where each version of CPython keeps what a stack is made of, on x86-64 and with a GIL.
//!
//! Each number is the offset of the field that is named beside it, in CPython's headers.

/// `PyObject.ob_type`, and `ob_size` or a string's `length`.
pub const OBJECT_TYPE: usize = 8;
pub const OBJECT_LENGTH: usize = 16;
/// `PyTypeObject.tp_name` and `tp_flags`.
pub const TYPE_NAME: usize = 24;
pub const TYPE_FLAGS: usize = 168;
/// `PyASCIIObject.state` and `PyBytesObject.ob_sval`.
pub const STRING_STATE: usize = 32;
pub const BYTES_DATA: u64 = 32;
/// `PyThreadState.next`.
pub const NEXT_THREAD: usize = 8;
/// No field that is read of a thread, a frame, a code object or a type lies past this offset.
pub const MOST_BYTES: usize = 192;

#[derive(Clone, Copy)]
pub struct PythonLayout {
    /// 11 for Python 3.11.
    pub minor: u64,
    /// `PyInterpreterState.threads.head`.
    pub newest_thread: u64,
    /// `PyThreadState.thread_id`. From 3.11 on, `native_thread_id` follows it.
    pub pthread: usize,
    /// `PyThreadState.current_frame`, or else `cframe`, and `current_frame` within that.
    pub current_frame: (usize, Option<u64>),
    /// A frame's `previous`, `f_executable` and `instr_ptr`, or what earlier versions have for them.
    pub caller: usize,
    pub code: usize,
    pub instruction: usize,
    /// A frame's `owner`, or in 3.11 its `is_entry`.
    pub owner: usize,
    /// A code object's `co_filename`, `co_qualname` or else `co_name`, and `co_linetable`.
    pub code_parts: [usize; 3],
    /// Its `co_flags`, `co_firstlineno` and `co_code_adaptive`.
    pub flags: usize,
    pub first_line: usize,
    pub bytecode: u64,
    /// The size of `PyASCIIObject`, and that of `PyCompactUnicodeObject`.
    pub string_headers: [u64; 2],
}

impl PythonLayout {
    /// `None` for a version of Python 3 that is not known.
    pub fn of(minor: u64) -> Option<Self> {
        let before = || Self::of(minor - 1);
        let layout = match minor {
            8 | 9 => Self {
                minor,
                newest_thread: 8,
                pthread: 176,
                current_frame: (24, None),
                caller: 24,
                code: 32,
                instruction: 104,
                owner: 0,
                code_parts: [104, 112, 120],
                flags: 36,
                first_line: 40,
                bytecode: 0,
                string_headers: [48, 72],
            },
            10 => Self { instruction: 96, ..before()? },
            11 => Self {
                newest_thread: 16,
                pthread: 152,
                current_frame: (56, Some(8)),
                caller: 48,
                instruction: 56,
                owner: 68,
                code_parts: [112, 128, 136],
                flags: 48,
                first_line: 72,
                bytecode: 184,
                ..before()?
            },
            12 => Self {
                newest_thread: 72,
                pthread: 136,
                current_frame: (56, Some(0)),
                caller: 8,
                code: 0,
                owner: 70,
                first_line: 68,
                bytecode: 192,
                string_headers: [40, 56],
                ..before()?
            },
            13 => Self {
                newest_thread: 7344,
                pthread: 152,
                current_frame: (72, None),
                bytecode: 200,
                ..before()?
            },
            14 => Self { owner: 74, bytecode: 208, ..before()? },
            15 => Self { newest_thread: 7336, pthread: 176, ..before()? },
            _ => return None,
        };
        Some(Self { minor, ..layout })
    }
}
