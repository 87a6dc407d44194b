//! The names behind one kind of id, up to a cap. Id 0 stands for all the names past the cap.

use crate::index::{HashIndex, KeyHash};
use crate::name;

#[derive(Clone, Debug)]
pub struct NameTable {
    /// The names from id 1 on, one after the other. A large trace has a million, and with an allocation
    /// for each they would be slower to make, to compare and to free.
    text: String,
    /// Where each name ends in `text`.
    ends: Vec<usize>,
    by_name: HashIndex,
    most: usize,
}

impl NameTable {
    pub fn new(most: usize) -> Self {
        Self { text: String::new(), ends: Vec::new(), by_name: HashIndex::default(), most }
    }

    /// The id of a name that is known, or 0 for one that there is no room for.
    pub fn find(&self, name: &str) -> Option<u32> {
        self.id_of(name).or(self.is_full().then_some(0))
    }

    /// The id of a name that is known.
    #[inline]
    pub fn id_of(&self, name: &str) -> Option<u32> {
        self.by_name.find(KeyHash::of(name), |at| self.at(at) == name).map(|at| at as u32 + 1)
    }

    /// Gives a new name the next id, whether or not there is room.
    pub fn push(&mut self, name: &str) -> u32 {
        self.by_name.insert(KeyHash::of(name), self.ends.len());
        self.text.push_str(name);
        self.ends.push(self.text.len());
        self.ends.len() as u32
    }

    pub fn is_full(&self) -> bool {
        self.ends.len() >= self.most
    }

    pub fn next_id(&self) -> u32 {
        self.ends.len() as u32 + 1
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
        id.checked_sub(1).map_or(name::OTHER, |at| self.at(at as usize))
    }

    #[inline]
    fn at(&self, position: usize) -> &str {
        let start = position.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start..self.ends[position]]
    }

    /// Each id and its name, without 0.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &str)> {
        (1..self.next_id()).map(|id| (id, self.name(id)))
    }
}

#[test]
fn neighbouring_names_stay_apart() {
    let (mut table, names) = (NameTable::new(4), ["ab", "", "é", "a"]);
    assert_eq!(names.map(|name| table.intern(name)), [1, 2, 3, 4]);
    assert_eq!(["a", "", "abé", "b"].map(|name| table.intern(name)), [4, 2, 0, 0]);
    assert!(table.iter().eq((1..).zip(names)) && table.name(0) == name::OTHER);
}
