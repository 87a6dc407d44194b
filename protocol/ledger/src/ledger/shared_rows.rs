//! A long list that is cheap to copy, as a replay does with each of its keyframes.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

const CHUNK_ROWS: usize = 128;

/// Copies share each chunk of rows until one of them changes it.
#[derive(Clone, Debug, Default)]
pub struct SharedRows<Row> {
    /// The rows past `len` are spare. They are kept with their buffers, so that new rows need not
    /// allocate.
    chunks: Vec<Arc<Vec<Row>>>,
    len: usize,
}

impl<Row: Clone + Default> SharedRows<Row> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn get(&self, index: usize) -> Option<&Row> {
        (index < self.len).then(|| &self[index])
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Row> + Clone {
        (0..self.len).map(|index| &self[index])
    }

    /// How many rows are in chunks that no copy shares.
    pub fn unshared(&self) -> usize {
        let own = self.chunks.iter().filter(|chunk| Arc::strong_count(chunk) == 1);
        own.map(|chunk| chunk.len()).sum()
    }

    /// Adds a row and gives its index. It has whatever the spare row in that place had.
    pub(super) fn extend_by_one(&mut self) -> usize {
        let index = self.len;
        if index == self.chunks.len() * CHUNK_ROWS {
            self.chunks.push(Arc::default());
        }
        let chunk = &mut self.chunks[index / CHUNK_ROWS];
        if index % CHUNK_ROWS == chunk.len() {
            Arc::make_mut(chunk).push(Row::default());
        }
        self.len += 1;
        index
    }

    /// Makes all rows spare. They can still be reached by their indices.
    pub(super) fn clear(&mut self) {
        self.len = 0;
    }

    pub(super) fn swap(&mut self, one: usize, other: usize) {
        let mut row = std::mem::take(&mut self[one]);
        if one != other {
            std::mem::swap(&mut row, &mut self[other]);
        }
        self[one] = row;
    }
}

impl<'a, Row: Clone + Default> IntoIterator for &'a SharedRows<Row> {
    type Item = &'a Row;
    type IntoIter = Box<dyn Iterator<Item = &'a Row> + 'a>;

    fn into_iter(self) -> Self::IntoIter {
        Box::new(self.iter())
    }
}

impl<Row> Index<usize> for SharedRows<Row> {
    type Output = Row;

    #[inline]
    fn index(&self, index: usize) -> &Row {
        &self.chunks[index / CHUNK_ROWS][index % CHUNK_ROWS]
    }
}

impl<Row: Clone> IndexMut<usize> for SharedRows<Row> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut Row {
        &mut Arc::make_mut(&mut self.chunks[index / CHUNK_ROWS])[index % CHUNK_ROWS]
    }
}

#[test]
fn a_copy_keeps_its_rows_and_shares_those_that_have_not_changed() {
    let mut rows = SharedRows::<usize>::default();
    for value in 0..1000 {
        let index = rows.extend_by_one();
        rows[index] = value;
    }
    let copy = rows.clone();
    assert_eq!(rows.unshared(), 0);
    rows.swap(3, 500);
    rows.swap(4, 4);
    assert_eq!((rows[3], rows[4], rows[500], rows.unshared()), (500, 4, 3, 2 * CHUNK_ROWS));
    rows.clear();
    assert_eq!((rows.get(0), rows.iter().len()), (None, 0));
    assert!(copy.iter().copied().eq(0..1000));
}
