//! The slow program of `docs/tutorial.md`: four workers count the words of some books.
//!
//! With `--fixed`, it runs as the tutorial leaves it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use phasetop_probe as probe;
use probe::sync::Mutex;

const BOOKS: usize = 24;

#[derive(Default)]
struct Index {
    counts: Vec<(String, u64)>,
    /// Where each word is in `counts`. Only the fixed program uses it.
    places: HashMap<String, usize>,
}

impl Index {
    #[inline(never)]
    fn add(&mut self, word: &str) {
        match self.counts.iter().position(|(known, _)| known == word) {
            Some(at) => self.counts[at].1 += 1,
            None => self.counts.push((word.into(), 1)),
        }
    }

    fn add_quickly(&mut self, word: &str) {
        match self.places.get(word) {
            Some(&at) => self.counts[at].1 += 1,
            None => {
                self.places.insert(word.into(), self.counts.len());
                self.counts.push((word.into(), 1));
            }
        }
    }
}

fn main() {
    let _probe = probe::init();
    let is_fixed = std::env::args().any(|argument| argument == "--fixed");
    let (index, next_book) = (Mutex::new("Index", Index::default()), AtomicUsize::new(0));
    std::thread::scope(|scope| {
        for worker in 1..=4 {
            let (index, next_book) = (&index, &next_book);
            scope.spawn(move || {
                probe::name_worker(&format!("reader-{worker}"));
                while let book @ ..BOOKS = next_book.fetch_add(1, Relaxed) {
                    index_book(book, index, is_fixed);
                }
            });
        }
    });
    println!("{} different words", index.into_inner().unwrap().counts.len());
}

fn index_book(book: usize, index: &Mutex<Index>, is_fixed: bool) {
    let _function = probe::function!("book-{book}");
    let mut phase = probe::phase!("Read");
    let text = read(book);
    probe::next_phase!(phase, "Split");
    let words: Vec<&str> = text.split_whitespace().collect();
    probe::next_phase!(phase, "Count");
    let mut index = index.lock().unwrap();
    for word in words {
        if is_fixed { index.add_quickly(word) } else { index.add(word) }
    }
}

/// Makes up a book, in which a few words are common and most are rare.
fn read(book: usize) -> String {
    let mut random = fastrand::Rng::with_seed(book as u64);
    (0..15_000).map(|_| format!("word{} ", (random.f64().powi(4) * 8000.0) as u32)).collect()
}
