//! A run's page: the report's sections, a timeline and a flame graph.
//!
//! The scripts that draw the last two are in `assets/`, and are copied into each page.

mod flames;
mod growth;
mod run_page;
#[cfg(test)]
mod tests;
mod timeline;
mod views;
mod waits;

pub use run_page::page;
