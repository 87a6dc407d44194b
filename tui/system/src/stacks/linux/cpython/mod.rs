//! Reads the stack of a Python thread from the memory of its process.

mod layout;
mod lines;
mod reader;

pub use reader::{FrameReader, MOST_FRAMES, PythonFrame, PythonFunction, WantedThread};
