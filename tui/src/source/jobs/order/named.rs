//! The words of a job's commands that may be files. They stay in memory, and are never shown.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use phasetop_import::ninja::depfile_inputs;

use crate::source::jobs::naming::{Tool, inline_script, simple_commands, without_dots};

/// Further words of one job are left out.
const MOST_FILES: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mention {
    /// The job may read or write it.
    Argument,
    /// It follows `-o`.
    Output,
    /// It follows `>`. Many jobs may write to one such file, as to a log.
    Redirection,
}

#[derive(Default)]
pub struct NamedFiles {
    pub files: BTreeMap<PathBuf, Mention>,
    /// A compiler has been given a source, which may include headers.
    pub compiles: bool,
    /// Each with the folder that its paths start from.
    depfiles: Vec<(PathBuf, PathBuf)>,
}

impl NamedFiles {
    pub fn add_command(&mut self, words: &[String], folder: &Path) {
        let Some(script) = inline_script(words) else { return self.add_words(words, folder) };
        let mut folder = folder.to_owned();
        for command in simple_commands(script) {
            match &command.words[..] {
                [cd, to] if cd == "cd" => folder.push(to),
                words => self.add_words(words, &folder),
            }
            if let Some(output) = &command.output {
                self.add(output, Mention::Redirection, &folder);
            }
        }
        let inputs = script.split('<').skip(1).filter_map(|rest| rest.split_whitespace().next());
        for input in inputs {
            self.add(input.trim_matches(['\'', '"', ';', ')']), Mention::Argument, &folder);
        }
    }

    fn add_words(&mut self, words: &[String], folder: &Path) {
        let values_of = |option: &'static str| {
            let value = move |(at, word): (usize, &String)| match words[at].strip_prefix(option)? {
                "" => words.get(at + 1).map(String::as_str),
                _ => Some(&words[at][option.len()..]).filter(|_| !word.contains(' ')),
            };
            words.iter().enumerate().filter_map(value)
        };
        // A program is a file only if the build may have made it.
        let is_installed = |word: &str| word.starts_with('/') && word.contains("bin/");
        let parts = words.iter().flat_map(|word| word.split(['=', ',', '@']));
        for part in parts.filter(|part| !is_installed(part)) {
            self.add(part, Mention::Argument, folder);
        }
        let output = words.windows(2).find(|pair| pair[0] == "-o").map(|pair| &pair[1]);
        if let Some(output) = output {
            self.add(output, Mention::Output, folder);
        }
        let tool = words.first().map(|program| Tool::of(program));
        if !matches!(tool, Some(Tool::Compiler | Tool::Linker)) {
            return;
        }
        for (place, library) in values_of("-L").flat_map(|it| values_of("-l").map(move |l| (it, l)))
        {
            for ending in ["a", "so"] {
                self.add(&format!("{place}/lib{library}.{ending}"), Mention::Argument, folder);
            }
        }
        let is_source = |word: &&String| {
            [".c", ".cc", ".cpp", ".cxx", ".C", ".m", ".mm", ".cu", ".S"]
                .iter()
                .any(|it| word.ends_with(it))
        };
        let Some(source) = words.iter().find(is_source) else { return };
        self.compiles = true;
        // With no `-o`, the object is named after the source.
        let object = Path::new(source).with_extension("o");
        let object = object.file_name().unwrap_or_default().to_string_lossy();
        if output.is_none() && words.iter().any(|word| word == "-c") {
            self.add(&object, Mention::Output, folder);
        }
        let implied = (words.iter().any(|word| word == "-MD" || word == "-MMD"))
            .then(|| Path::new(output.map_or(&*object, |it| it)).with_extension("d"));
        let through_preprocessor = values_of("-Wp,-MD,").chain(values_of("-Wp,-MMD,"));
        let given = values_of("-MF").chain(through_preprocessor).next().map(PathBuf::from);
        self.depfiles.extend(given.or(implied).map(|file| (folder.into(), file)));
    }

    fn add(&mut self, word: &str, mention: Mention, folder: &Path) {
        if !word.is_empty() && !word.starts_with('-') && self.files.len() < MOST_FILES {
            let known = self.files.entry(without_dots(&folder.join(word))).or_insert(mention);
            *known = mention.max(*known);
        }
    }

    /// What the job's depfiles say that it has included. `None` if it has none.
    pub fn included(&self) -> Option<Vec<PathBuf>> {
        let read = |(folder, file): &(PathBuf, PathBuf)| {
            // automake renames a depfile as soon as the compiler has ended.
            let names = [file.clone(), file.with_extension("Po"), file.with_extension("Plo")];
            let inputs = names.iter().find_map(|name| depfile_inputs(&folder.join(name)))?;
            Some(Vec::from_iter(inputs.iter().map(|input| without_dots(&folder.join(input)))))
        };
        // The compiler's own processes repeat its options.
        self.depfiles.iter().find_map(read)
    }
}
