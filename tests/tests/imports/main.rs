//! Other tools' files, through the real binary.

mod damage;
mod formats;
mod kinds;
mod large;
mod overlaps;
mod producers;
mod reports;
mod time_passes;
mod traces;
