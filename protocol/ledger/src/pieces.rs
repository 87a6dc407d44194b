//! Keeps messages small.

use crate::limits::MESSAGE_ROWS;

/// Splits rows into as many messages' worth as they need.
pub fn in_pieces<T>(rows: impl IntoIterator<Item = T>, mut send: impl FnMut(Vec<T>)) {
    let mut rows = rows.into_iter().peekable();
    while rows.peek().is_some() {
        send(rows.by_ref().take(MESSAGE_ROWS).collect());
    }
}
