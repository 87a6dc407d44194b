//! Splits long lists of rows over several messages, so that no frame grows past its limit.

use crate::limits::MESSAGE_ROWS;

/// Calls `send` with up to [`MESSAGE_ROWS`] rows at a time, and not at all if there are none.
pub fn in_pieces<T>(rows: impl IntoIterator<Item = T>, mut send: impl FnMut(Vec<T>)) {
    let mut rows = rows.into_iter().peekable();
    while rows.peek().is_some() {
        send(rows.by_ref().take(MESSAGE_ROWS).collect());
    }
}
