//! The error for a message that uses an id which its stream has not named.

use std::fmt;

/// A message that contradicts what came before it.
#[derive(Debug, PartialEq, Eq)]
pub struct Inconsistent(pub(super) &'static str);

impl fmt::Display for Inconsistent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "it has a {} that the stream has not named", self.0)
    }
}

impl std::error::Error for Inconsistent {}
