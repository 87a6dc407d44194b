//! Recognises and reads a single trace.

use anyhow::Result;

use super::gather::gather;
use crate::import::decoration::{self, Undecorated};
use crate::import::input::Input;
use crate::import::load::Load;
use crate::import::player;
use crate::import::spans::{Names, Run};

pub fn recognise(first_line: &str) -> bool {
    opens_json(decoration::without_timestamp(&decoration::without_colours(first_line.trim())))
}

pub fn read(input: Input<'_>, load: &Load) -> Result<()> {
    let mut names = Names::default();
    let run = parse(input, &mut names)?;
    player::play(run, &names, load);
    Ok(())
}

/// `input` is at the line that was recognised.
pub fn parse(mut input: Input<'_>, names: &mut Names) -> Result<Run> {
    let is_bare = input.peek_line()?.is_some_and(|line| opens_json(&line));
    let line_number = input.line_number();
    if is_bare {
        gather(input.into_text(), line_number, names)
    } else {
        gather(Undecorated::new(input.into_text()), line_number, names)
    }
}

/// A log may start with a bracket too: `[12:00:01]`, or a message of cargo or rustc in JSON.
fn opens_json(line: &str) -> bool {
    let line = line.trim_start();
    match (line.strip_prefix('['), line.strip_prefix('{')) {
        (Some(rest), _) => matches!(rest.trim_start().chars().next(), None | Some('{' | ']')),
        (_, Some(rest)) => {
            !rest.starts_with("\"reason\"") && !rest.starts_with("\"$message_type\"")
        }
        _ => false,
    }
}
