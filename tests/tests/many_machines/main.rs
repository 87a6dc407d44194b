//! Several sources at once, and the totals in Prometheus's format.

mod prometheus;
mod sources;
