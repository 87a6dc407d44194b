//! `phasetop list`.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Result;
use phasetop_output::document::{self, Cell, Section, Table};
use phasetop_text::text;

use super::resolve;
use crate::errors::say;
use crate::source::{self, Probed};

pub fn list() -> Result<ExitCode> {
    let processes = source::probed_processes();
    if processes.is_empty() {
        say(&resolve::not_found("no probed process is running").to_string());
    } else {
        io::stdout().write_all(process_table(&processes).as_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn process_table(processes: &[Probed]) -> String {
    let mut table = Table::new(&[">PID", "NAME", ">AGE", ">RSS", "COMMAND"]);
    // Arguments may be secret, so they are shown only on a screen.
    let is_on_screen = io::stdout().is_terminal();
    for process in processes {
        let command =
            if is_on_screen { process.command.clone() } else { process.redacted_command() };
        table.row([
            Cell::Words(process.pid.to_string()),
            Cell::name(process.name()),
            process.age.map_or_else(|| Cell::Words("no answer".into()), Cell::from),
            Cell::or_unknown(process.rss),
            Cell::Text(text::fit(&text::clean(&command), 100)),
        ]);
    }
    document::text::render(&[Section::table("", "", table)])
}
