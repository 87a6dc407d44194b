//! The code of a sampled process: the files that it comes from, how to unwind it, and its names.

mod call_frames;

mod module;

mod address_space;
mod debug_file;
mod frame_pointer;
mod symbol_table;

mod symbolizer;
mod unwind;

pub use address_space::AddressSpace;
pub use module::{AddressKey, CodeAddress};
pub use symbolizer::Symbolizer;
pub use unwind::Unwinder;
