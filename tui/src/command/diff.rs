//! `phasetop diff`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use phasetop_analysis::diff::{self, Check, Diff};
use phasetop_analysis::model::Model;
use phasetop_analysis::report;
use phasetop_ledger::Nanos;
use phasetop_ledger::message::Focus;

use super::follow::{self, StateNow};
use super::resolve;
use crate::cli::{DiffArgs, SourceArgs};

pub fn diff(args: DiffArgs) -> Result<ExitCode> {
    let (old, new) = (load(args.old)?, load(args.new)?);
    let check = args
        .fail_over
        .map(|percent| Check { percent, noise_floor_ns: Nanos::from_millis(args.noise_floor) });
    let diff = Diff::between(&old, &new, check, Some(args.top).filter(|&top| top > 0));
    let text = match (args.json, args.markdown) {
        (true, _) => report::json_text(&diff)?,
        (_, true) => diff::markdown(&diff),
        _ => diff::plain(&diff),
    };
    let written = io::stdout().write_all(text.as_bytes()).map(|()| ExitCode::SUCCESS);
    follow::exit_status(
        written.map_err(Into::into),
        (diff.passed == Some(false)).then_some(ExitCode::FAILURE),
    )
}

fn load(word: OsString) -> Result<Model> {
    let source = resolve::resolve(SourceArgs { source: Some(word), ..SourceArgs::default() })?
        .without_asking()?;
    let mut state_now = StateNow::of(&source, Duration::ZERO);
    let (feed, mut model) = follow::open(source, Focus::default())?;
    if let Some(signal) = follow::follow(&feed, &mut model, &mut state_now)? {
        bail!("interrupted by {}", signal.name());
    }
    follow::require_totals(&model).map(|()| model)
}
