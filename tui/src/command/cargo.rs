//! `phasetop cargo`.

use std::ffi::OsString;

use anyhow::Result;

use crate::source::Launch;

pub fn launch(arguments: Vec<OsString>) -> Result<Launch> {
    Ok(Launch::new("cargo".into(), arguments, "cargo".into()))
}
