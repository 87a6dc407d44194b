//! A run or a comparison as text, Markdown, JSON, a page or another tool's format.
//!
//! **This crate's API is internal** and changes without notice. Programs use `phasetop-probe`.

pub mod diff;
pub mod document;
pub mod export;
pub mod glossary;
pub mod html;
pub mod report;
