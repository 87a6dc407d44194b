//! Reads the options on a command line for rustc or rustdoc.

use std::ffi::OsString;
use std::fs;

pub struct Call {
    compiler: Vec<OsString>,
    /// The words after the compiler, with each `@FILE` replaced by the arguments in it.
    arguments: Vec<String>,
}

impl Call {
    pub fn new(words: &[OsString]) -> Self {
        let is_argument =
            |word: &OsString| matches!(word.as_encoded_bytes().first(), Some(b'-' | b'@'));
        let (compiler, rest) =
            words.split_at(words.iter().position(is_argument).unwrap_or(words.len()));
        let mut arguments = Vec::new();
        for word in rest.iter().map(|word| word.to_string_lossy()) {
            // Cargo moves a command line that is too long into a file, one argument to a line.
            match word.strip_prefix('@').and_then(|path| fs::read_to_string(path).ok()) {
                Some(file) => arguments.extend(file.lines().map(String::from)),
                None => arguments.push(word.into_owned()),
            }
        }
        Self { compiler: compiler.into(), arguments }
    }

    /// The path of rustc, preceded by the workspace's wrapper if it has one, such as clippy.
    pub fn compiler(&self) -> &[OsString] {
        &self.compiler
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.arguments.iter().any(|word| word == flag)
    }

    /// The values of an option, given as `--long value`, `--long=value`, `-S value` or `-Svalue`.
    pub fn values(&self, option: &'static str) -> impl Iterator<Item = &str> {
        self.arguments.iter().enumerate().filter_map(move |(index, word)| {
            match word.strip_prefix(option)? {
                "" => self.arguments.get(index + 1).map(String::as_str),
                joined if option.starts_with("--") => joined.strip_prefix('='),
                joined => Some(joined),
            }
        })
    }

    /// The values of a `-C` option, in whose name rustc takes `_` for `-`.
    pub fn codegen_values(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.values("-C").chain(self.values("--codegen")).filter_map(move |setting| {
            let (key, value) = setting.split_once('=')?;
            (key.replace('_', "-") == name).then_some(value)
        })
    }

    pub fn crate_name(&self) -> Option<&str> {
        self.values("--crate-name").next()
    }

    /// The crate's root source file.
    pub fn root_file(&self) -> Option<&str> {
        self.arguments.iter().map(String::as_str).find(|word| word.ends_with(".rs"))
    }

    pub fn emits(&self, kind: &str) -> bool {
        self.values("--emit").flat_map(|kinds| kinds.split(',')).any(|emitted| emitted == kind)
    }
}
