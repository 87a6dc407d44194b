//! The names behind one kind of id, up to a cap. Id 0 stands for all the names past the cap.

use foldhash::HashMap;

use crate::name;

#[derive(Clone, Debug)]
pub struct NameTable {
    /// From id 1 on.
    names: Vec<String>,
    ids: HashMap<String, u32>,
    most: usize,
}

impl NameTable {
    pub fn new(most: usize) -> Self {
        Self { names: Vec::new(), ids: HashMap::default(), most }
    }

    /// The id of a name that is known, or 0 for one that there is no room for.
    pub fn find(&self, name: &str) -> Option<u32> {
        self.ids.get(name).copied().or(self.is_full().then_some(0))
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
            self.names.push(name.into());
            self.ids.insert(name.into(), id);
        }
        self.has(id) && self.name(id) == name
    }

    /// The id of a name, which is learnt if it is new.
    pub fn intern(&mut self, name: &str) -> u32 {
        self.find(name).unwrap_or_else(|| {
            let id = self.next_id();
            self.learn(id, name);
            id
        })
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
