//! Reads a command line, to tell what kind of program it runs and what its job should be called.

mod describe;
mod paths;
mod shell;
mod subject;
#[cfg(test)]
mod tests;
mod tools;

pub use describe::{Description, Namer, Purpose};
pub use shell::{command_line, inline_script, simple_commands};
pub use tools::{Tool, given_slots, program_name};
