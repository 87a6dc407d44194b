//! The wire between a phasetop probe and a viewer: frames, sockets and recording files.
//!
//! **This crate's API is internal** and changes without notice. Programs use `phasetop-probe`.
//! The bytes on the wire are stable: see `docs/contributing/protocol.md`.
//! What the messages mean, and all arithmetic on them, is in `phasetop-ledger`.

pub mod event;
pub mod frame;
pub mod recording;
pub mod socket;
