//! What an importer of spans makes of its input, for the player to turn into messages.

mod jobs;
mod names;
mod notes;
mod run;

pub use jobs::{ImportedJob, Jobs};
pub use names::{Name, Names};
pub use notes::{Note, Notes};
pub use run::{Flow, FlowPoint, Moment, RssReadings, Run, Span, Worker};
