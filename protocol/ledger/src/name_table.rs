//! The names behind one kind of id, up to a cap. Id 0 stands for all the names past the cap.

use crate::index::{HashIndex, KeyHash};
use crate::name;

#[derive(Clone, Debug)]
pub struct NameTable {
    /// From id 1 on.
    names: Vec<String>,
    by_name: HashIndex,
    most: usize,
}

impl NameTable {
    pub fn new(most: usize) -> Self {
        Self { names: Vec::new(), by_name: HashIndex::default(), most }
    }

    /// The id of a name that is known, or 0 for one that there is no room for.
    pub fn find(&self, name: &str) -> Option<u32> {
        self.id_of(name).or(self.is_full().then_some(0))
    }

    /// The id of a name that is known.
    #[inline]
    pub fn id_of(&self, name: &str) -> Option<u32> {
        self.by_name.find(KeyHash::of(name), |at| self.names[at] == name).map(|at| at as u32 + 1)
    }

    /// Gives a new name the next id, whether or not there is room.
    pub fn push(&mut self, name: &str) -> u32 {
        self.by_name.insert(KeyHash::of(name), self.names.len());
        self.names.push(name.into());
        self.names.len() as u32
    }

    pub fn is_full(&self) -> bool {
        self.names.len() >= self.most
    }

    pub fn next_id(&self) -> u32 {
        self.names.len() as u32 + 1
    }

    /// Learns the next id, or checks a known one. Says whether the name fits what is known.
    pub fn learn(&mut self, id: u32, name: &str) -> bool {
        if id == self.next_id() && !self.is_full() {
            self.push(name);
        }
        self.has(id) && self.name(id) == name
    }

    /// The id of a name, which is learnt if it is new.
    pub fn intern(&mut self, name: &str) -> u32 {
        self.find(name).unwrap_or_else(|| self.push(name))
    }

    pub fn has(&self, id: u32) -> bool {
        id < self.next_id()
    }

    /// It takes only an id that the table has.
    pub fn name(&self, id: u32) -> &str {
        id.checked_sub(1).map_or(name::OTHER, |at| &self.names[at as usize])
    }

    /// Each id and its name, without 0.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &str)> {
        (1..).zip(self.names.iter().map(String::as_str))
    }
}
