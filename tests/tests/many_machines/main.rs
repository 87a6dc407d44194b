//! Several sources at once.

mod sources;
