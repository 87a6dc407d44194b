//! A parallel pipeline over a Rust source tree, and the model of how to embed the probe. It reads
//! and parses each file, and then looks in each `fn` for the longest run of tokens that repeats.
//!
//! ```sh
//! cargo run --release --example source_tree -- FOLDER
//! ```
//!
//! With `--slower` after the folder, it has a regression for `phasetop diff` to find.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{LazyLock, Mutex};

use phasetop_probe as probe;
use quote::ToTokens;
use syn::visit::{self, Visit};

/// The parser recurses as deeply as the code nests.
const STACK_BYTES: usize = 64 << 20;

/// Every other distance is searched twice, which makes `FindRepeats` take half as long again.
static IS_SLOWER: LazyLock<bool> =
    LazyLock::new(|| std::env::args_os().any(|word| word == "--slower"));

/// How many tokens repeat, and in which function.
type Repeat = (usize, String);

fn main() -> ExitCode {
    // Once, first thing. The run ends when the guard is dropped.
    let _probe = probe::init();

    let Some(root) = std::env::args_os().nth(1).map(PathBuf::from).filter(|root| root.is_dir())
    else {
        eprintln!("usage: source_tree FOLDER, where FOLDER holds Rust source files");
        return ExitCode::from(2);
    };
    let mut files = find_files(&root);
    // With this, the viewer shows how many files are done and the time left. It takes the files so far
    // for a fair sample, and those of one folder are often alike, so they are shuffled.
    probe::expect(files.len());
    fastrand::Rng::with_seed(1).shuffle(&mut files);
    // Names are shorter without the folders that all files share.
    let mut shared = files.iter().take(1).flat_map(|file| file.ancestors().skip(1));
    let root = shared
        .find(|folder| files.iter().all(|file| file.starts_with(folder)))
        .unwrap_or(&root)
        .to_owned();
    let queue = Mutex::new(files.into_iter());
    let next = || queue.lock().ok()?.next();
    let run = |worker: usize| {
        probe::name_worker(&format!("lint-{worker}"));
        std::iter::from_fn(next).flat_map(|file| check_file(&root, &file)).collect::<Vec<Repeat>>()
    };
    let mut repeats: Vec<Repeat> = std::thread::scope(|scope| {
        let workers = std::thread::available_parallelism().map_or(2, |cores| cores.get().max(2));
        let start = |worker| {
            std::thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, move || run(worker))
        };
        let threads: Vec<_> = (0..workers).map(start).collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.expect("a thread starts").join().expect("no panic"))
            .collect()
    });

    repeats.sort_by(|a, b| b.cmp(a));
    println!("{} functions checked; the longest repeats:", repeats.len());
    repeats
        .iter()
        .take(10)
        .for_each(|(tokens, function)| println!("{tokens:6} tokens  {function}"));
    ExitCode::SUCCESS
}

fn find_files(root: &Path) -> Vec<PathBuf> {
    // A phase lasts until its guard is dropped.
    let _phase = probe::phase!("Walk");
    let entries = walkdir::WalkDir::new(root).sort_by_file_name().into_iter().flatten();
    entries
        .map(|entry| entry.into_path())
        .filter(|path| path.extension().is_some_and(|end| end == "rs"))
        .collect()
}

fn check_file(root: &Path, path: &Path) -> Vec<Repeat> {
    let name = path.strip_prefix(root).unwrap_or(path).display().to_string();
    // A function is whatever unit of work you want ranked: here a file, and then each `fn` in it.
    let _function = probe::function(&name);

    let mut phase = probe::phase!("Read");
    let text = std::fs::read_to_string(path).ok();
    probe::next_phase!(phase, "Parse");
    let Some(syntax) = text.and_then(|text| syn::parse_file(&text).ok()) else {
        probe::counter("Unreadable").add(1);
        return Vec::new();
    };
    probe::next_phase!(phase, "Lint");
    let mut linter = Linter { file: &name, tokens: probe::counter("Tokens"), repeats: Vec::new() };
    linter.visit_file(&syntax);
    probe::next_phase!(phase, "Free");
    drop(syntax);
    linter.repeats
}

struct Linter<'a> {
    file: &'a str,
    tokens: probe::Counter,
    repeats: Vec<Repeat>,
}

impl Linter<'_> {
    fn check(&mut self, name: &syn::Ident, body: &syn::Block) {
        let _function = probe::function!("{}::{name}", self.file);
        let tokens = tokenise(body);
        self.tokens.add(tokens.len() as u64);
        let longest = longest_repeat(&tokens);
        // Formatted only while someone has asked for this function's lines.
        probe::verbose!("{longest} of {} tokens repeat", tokens.len());
        self.repeats.push((longest, format!("{}::{name}", self.file)));
    }
}

impl Visit<'_> for Linter<'_> {
    fn visit_item_fn(&mut self, item: &syn::ItemFn) {
        self.check(&item.sig.ident, &item.block);
        visit::visit_item_fn(self, item);
    }

    fn visit_impl_item_fn(&mut self, item: &syn::ImplItemFn) {
        self.check(&item.sig.ident, &item.block);
        visit::visit_impl_item_fn(self, item);
    }
}

/// The body's tokens, each as a number.
fn tokenise(body: &syn::Block) -> Vec<usize> {
    let _phase = probe::phase!("Tokenise");
    let (text, mut numbers) = (body.to_token_stream().to_string(), HashMap::new());
    let number = |token| {
        let next = numbers.len();
        *numbers.entry(token).or_insert(next)
    };
    text.split(' ').map(number).collect()
}

/// Quadratic, as real lints sometimes are: the profile shows which functions pay for it.
fn longest_repeat(tokens: &[usize]) -> usize {
    let _phase = probe::phase!("FindRepeats");
    let longest_at = |distance: usize| {
        let pairs = tokens.iter().zip(&tokens[distance..]);
        let runs = pairs.scan(0, |run, (a, b)| {
            *run = if a == b { *run + 1 } else { 0 };
            Some(*run)
        });
        runs.max().unwrap_or(0).min(distance)
    };
    let again = (1..tokens.len()).step_by(2).filter(|_| *IS_SLOWER);
    (1..tokens.len()).chain(again).map(longest_at).max().unwrap_or(0)
}
