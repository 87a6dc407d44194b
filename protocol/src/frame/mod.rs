//! Messages to bytes and back. This is the one border between the ledger's types and the wire.

#[cfg(feature = "viewer")]
mod build_layouts;
mod decoder;
mod field;
#[cfg(feature = "viewer")]
mod import_layouts;
mod kinds;
mod layouts;
mod pack;
mod raw;
#[cfg(feature = "viewer")]
mod sampling_layouts;
mod wait_layouts;

pub use decoder::{Decoder, Error, Frame};
pub use kinds::{KINDS, encode, encode_function, encode_snapshot};
pub use pack::Packer;
pub use raw::{HEADER_BYTES, MAGIC, MAX_FRAME_BYTES, VERSION, header};
