//! Writes a man page for phasetop and for each of its commands: `man_pages FOLDER`.
//!
//! It is an example so that `cargo install` need not build the generator.

use anyhow::{Context, Result};
use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

fn main() -> Result<()> {
    let folder = std::env::args_os().nth(1).context("usage: man_pages FOLDER")?;
    let folder = std::path::Path::new(&folder);
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let mut grammar = phasetop::offered_grammar().disable_help_subcommand(true);
    grammar.build();
    for command in grammar.get_subcommands().chain([&grammar]) {
        let name = command.get_display_name().unwrap_or(command.get_name());
        std::fs::write(folder.join(format!("{name}.1")), page(command)?)?;
    }
    Ok(())
}

fn page(command: &Command) -> Result<Vec<u8>> {
    let man = Man::new(command.clone()).source(concat!("phasetop ", env!("CARGO_PKG_VERSION")));
    let mut page = Vec::new();
    man.render_title(&mut page)?;
    // Flags and the names of functions must not be hyphenated.
    Roff::new().control("nh", []).control("ad", ["l"]).to_writer(&mut page)?;
    man.render_name_section(&mut page)?;
    // The generator's own synopsis lists every flag.
    let usage = command.clone().render_usage().to_string();
    verbatim("SYNOPSIS", usage.trim_start_matches("Usage:")).to_writer(&mut page)?;
    man.render_description_section(&mut page)?;
    if command.has_subcommands() {
        man.render_subcommands_section(&mut page)?;
    }
    man.render_options_section(&mut page)?;
    let after = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let mut paragraphs = after.trim_start_matches("Examples:\n").split("\n\n");
    let mut end = verbatim("EXAMPLES", paragraphs.next().unwrap_or_default());
    for paragraph in paragraphs {
        end.control("PP", []).text([roman(paragraph)]);
    }
    if !command.has_subcommands() {
        end.control("SH", ["SEE ALSO"]).text([roman("phasetop(1)")]);
    }
    end.to_writer(&mut page)?;
    Ok(page)
}

/// A section whose lines are not filled.
fn verbatim(heading: &str, lines: &str) -> Roff {
    let mut section = Roff::new();
    section.control("SH", [heading]).control("nf", []);
    for line in lines.lines() {
        section.text([roman(line.trim_start())]);
    }
    section.control("fi", []);
    section
}
