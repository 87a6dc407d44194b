//! Reads a command line, to tell what kind of program it runs, what its job should be called, and
//! which of its words are safe to keep.

mod describe;
mod known;
mod paths;
mod redact;
mod shell;
mod subject;
#[cfg(test)]
mod tests;
mod tools;

pub use describe::{Description, JobNamer, JobRole, programs_of};
pub use known::{Folder, inner_program, is_on_path, on_path};
pub use paths::{shown, shown_from_here, without_dots};
pub use redact::{redacted_command, redacted_script};
pub use shell::{command_line, inline_script, is_assignment, simple_commands};
pub use tools::{Tool, given_slots, is_pool_worker, program_name};
