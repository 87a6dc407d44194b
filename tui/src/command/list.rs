//! `phasetop list`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

use super::resolve;
use crate::{report, say, source};

pub fn list() -> Result<ExitCode> {
    let processes = source::probed_processes();
    if processes.is_empty() {
        say(&resolve::not_found("no probed process is running").to_string());
    } else {
        io::stdout().write_all(report::process_table(&processes).as_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}
