//! What a command line for rustc asks for, and what its crate is to be called.

use std::env;
use std::ffi::OsString;

use super::journal::Job;

pub struct Call<'a> {
    /// The compiler, after a workspace's wrapper such as clippy's, and then its arguments.
    words: &'a [OsString],
}

impl<'a> Call<'a> {
    pub fn new(words: &'a [OsString]) -> Self {
        Self { words }
    }

    pub fn arguments(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.words.iter().filter_map(|word| word.to_str())
    }

    /// The words before the first option.
    pub fn compiler(&self) -> &'a [OsString] {
        let is_option = |word: &OsString| word.as_encoded_bytes().starts_with(b"-");
        &self.words[..self.words.iter().position(is_option).unwrap_or(self.words.len())]
    }

    /// Given as `--option value` or as `--option=value`.
    fn values(&self, option: &'static str) -> impl Iterator<Item = &'a str> + use<'a> {
        let words = self.words;
        words.iter().enumerate().filter_map(move |(at, word)| {
            match word.to_str()?.strip_prefix(option)? {
                "" => words.get(at + 1)?.to_str(),
                joined => joined.strip_prefix('='),
            }
        })
    }

    pub fn crate_name(&self) -> Option<&'a str> {
        self.values("--crate-name").next()
    }

    /// `None` for a version query or a build script's probe for a feature, which must see the
    /// compiler as it is. Only cargo's own compilations have all of these options.
    pub fn job(&self) -> Option<Job> {
        let emits = |kind| {
            self.values("--emit").flat_map(|kinds| kinds.split(',')).any(|emitted| emitted == kind)
        };
        let asks_for_artifacts = self.values("--json").any(|kinds| kinds.contains("artifacts"));
        if !asks_for_artifacts || !emits("dep-info") || self.values("--print").next().is_some() {
            return None;
        }
        let is_library = self.values("--crate-type").any(|kind| kind != "bin");
        Some(Job {
            name: self.name(self.crate_name()?, is_library),
            writes_metadata: is_library,
            writes_code: emits("link"),
            ..Job::default()
        })
    }

    fn name(&self, own: &str, is_library: bool) -> String {
        let is_script = own.starts_with("build_script_");
        let name =
            env::var("CARGO_PKG_NAME").ok().filter(|_| is_script).unwrap_or_else(|| own.into());
        // Cargo caps the lints of what it has downloaded, which may be there in several versions.
        let version = self.values("--cap-lints").next().and(env::var("CARGO_PKG_VERSION").ok());
        let has_namesake =
            self.values("--extern").any(|library| library.split('=').next() == Some(own));
        let kind = if is_script {
            " (build script)"
        } else if self.arguments().any(|word| word == "--test") {
            " (test)"
        } else if has_namesake && !is_library {
            " (bin)"
        } else {
            ""
        };
        format!("{name}{}{kind}", version.map(|version| format!(" {version}")).unwrap_or_default())
    }
}
