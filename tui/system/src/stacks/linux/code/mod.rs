//! The code of a sampled process: the files that it comes from, how to unwind it, and its names.

mod image;

mod call_frames;
mod debug_file;
mod section;
mod symbol_table;

mod debug_info;
mod module;

mod mapped_file;

mod address_space;
mod frame_pointer;

mod python_stack;
mod symbolizer;
mod unwind;

pub use address_space::AddressSpace;
pub use module::{AddressKey, CodeAddress};
pub use python_stack::StackMerger;
pub use symbolizer::Symbolizer;
pub use unwind::Unwinder;
