use crate::{
    cli::Selection,
    interrupt::Signal,
    model::Model,
    source::{Feed, Probed},
};
use anyhow::Result;
pub enum Leaving {
    Quit,
    KeepCommand,
    Signalled(Signal),
}
pub struct Screen;
impl Screen {
    pub fn open(_: bool) -> Result<Self> {
        anyhow::bail!("no screen yet")
    }
}
pub fn pick(
    _: &mut Screen,
    _: Option<String>,
    _: Vec<Probed>,
) -> Result<Result<Vec<Probed>, Leaving>> {
    anyhow::bail!("no screen yet")
}
pub fn run(_: &mut Screen, _: &Feed, _: &mut Model, _: &Selection) -> Result<Leaving> {
    anyhow::bail!("no screen yet")
}
