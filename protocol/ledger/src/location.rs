//! Where phases and functions are opened in a program's source.

use crate::limits::LOCATIONS;
use crate::sorted_map::SortedMap;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Located {
    Phase(String),
    Function(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub subject: Located,
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Locations(SortedMap<Located, (String, u32)>);

impl Locations {
    /// A name that is opened in several places goes by the first in order of file and line, so that
    /// the choice does not depend on which of them ran first.
    pub fn learn(&mut self, Location { subject, file, line }: Location) {
        let has_room = self.0.len() < LOCATIONS;
        match self.0.get_mut(&subject) {
            Some(known) if (&file, line) < (&known.0, known.1) => *known = (file, line),
            None if has_room => self.0.insert(subject, (file, line)),
            _ => {}
        }
    }

    /// As `file:line`.
    pub fn get(&self, subject: &Located) -> Option<String> {
        self.0.get(subject).map(|(file, line)| format!("{file}:{line}"))
    }

    pub fn iter(&self) -> impl Iterator<Item = Location> {
        let owned = self.0.iter().map(|(subject, place)| (subject.clone(), place.clone()));
        owned.map(|(subject, (file, line))| Location { subject, file, line })
    }
}
