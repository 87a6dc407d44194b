//! Names the sources that are shown together.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::source::SourceName;

/// Splits `NAME=SOURCE`, unless the whole is the name of a file.
fn split_name(word: &OsStr) -> Option<(&str, &str)> {
    let (name, source) = word.to_str()?.split_once('=')?;
    let is_name = !name.is_empty() && !name.contains(std::path::is_separator);
    (is_name && !source.is_empty() && !Path::new(word).exists()).then_some((name, source))
}

/// What a shell gives for `<(command)`, and standard input.
fn is_placeholder(path: &Path) -> bool {
    path == Path::new("-") || path.starts_with("/dev") || path.starts_with("/proc")
}

/// Each word's name, and the source that it stands for. Files lose the folders that all have in common.
pub fn name_each(words: &[OsString]) -> Vec<(SourceName, OsString)> {
    let paths = words.iter().filter(|word| split_name(word).is_none()).map(Path::new);
    let folders = paths.filter(|path| !is_placeholder(path)).filter_map(Path::parent);
    let common = folders.map(Path::to_path_buf).reduce(|common, folder| {
        common.iter().zip(&folder).take_while(|(a, b)| a == b).map(|(a, _)| a).collect::<PathBuf>()
    });
    let name = |word: &OsString| match split_name(word) {
        Some((name, source)) => {
            (SourceName { text: name.into(), is_placeholder: false }, source.into())
        }
        None => {
            let (path, is_placeholder) = (Path::new(word), is_placeholder(Path::new(word)));
            let short = common.as_ref().and_then(|common| path.strip_prefix(common).ok());
            let text = short.filter(|_| !is_placeholder).unwrap_or(path).display().to_string();
            (SourceName { text, is_placeholder }, word.clone())
        }
    };
    words.iter().map(name).collect()
}

#[test]
fn names_are_short_and_can_be_given() {
    let words = ["/ci/7/one/run.ptop", "/ci/7/two/run.ptop", "arm=/dev/fd/63", "/dev/fd/62"];
    let named = name_each(&words.map(OsString::from));
    let names: Vec<_> = named.iter().map(|(name, _)| (&*name.text, name.is_placeholder)).collect();
    let expected =
        [("one/run.ptop", false), ("two/run.ptop", false), ("arm", false), ("/dev/fd/62", true)];
    assert_eq!((names, &named[2].1), (expected.into(), &"/dev/fd/63".into()));
}
