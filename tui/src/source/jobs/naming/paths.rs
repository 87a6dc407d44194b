//! Shows a job's file as seen from the folder of the whole build, so that two files of one name in
//! a recursive make stay apart, and two builds in different places can be compared.

use std::path::{Component, Path, PathBuf};

/// A file that lies further above the build's folder than this is shown by its whole path.
const MOST_STEPS_UP: usize = 2;

/// Shows `file`, which a command in `folder` has named, relative to `base`.
pub fn shown(file: &str, folder: Option<&Path>, base: Option<&Path>) -> String {
    let Some((folder, base)) = folder.zip(base) else { return file.into() };
    let whole = without_dots(&folder.join(file));
    let mut above = base.ancestors().take(MOST_STEPS_UP + 1).enumerate();
    let relative = above.find_map(|(steps, ancestor)| {
        // Having only the root in common does not make two paths neighbours.
        let rest = whole.strip_prefix(ancestor).ok().filter(|_| ancestor.parent().is_some())?;
        Some(std::iter::repeat_n("..", steps).collect::<PathBuf>().join(rest))
    });
    let path = relative.filter(|path| !path.as_os_str().is_empty());
    path.map_or(file.into(), |path| path.to_string_lossy().into_owned())
}

/// Shows an absolute path as seen from the folder that the user is in.
pub fn shown_from_here(file: &Path) -> String {
    let here = std::env::current_dir().ok();
    shown(&without_dots(file).to_string_lossy(), here.as_deref(), here.as_deref())
}

pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = plain.pop(),
            Component::CurDir => {}
            other => plain.push(other),
        }
    }
    plain
}

/// Whether a word could be a file's name, and is neither an option, a setting nor an address.
pub fn is_plain(word: &str) -> bool {
    let is_allowed = |c: char| c.is_alphanumeric() || "_-+./\\ ".contains(c);
    !word.is_empty() && !word.starts_with('-') && word.chars().all(is_allowed)
}

pub fn extension(word: &str) -> Option<&str> {
    Path::new(word).extension()?.to_str()
}

/// Whether a word is plain, and ends in a short extension such as `.c` or `.proto`.
pub fn looks_like_file(word: &str) -> bool {
    let is_usual = |end: &str| end.len() <= 5 && end.starts_with(|c: char| c.is_ascii_alphabetic());
    is_plain(word) && !word.contains(' ') && extension(word).is_some_and(is_usual)
}
