//! Decides what a SOURCE on the command line means, and names the sources that are shown together.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use phasetop_import as import;
use phasetop_ledger::Pid;

use crate::cli::{SourceArgs, mistakes};
use crate::source::naming::{self, Folder};
use crate::source::{self, Launch, Probed, ProgramKind, Source, SourceName};

const WITHOUT_A_PROBE: &str = "`phasetop run -- COMMAND` or a process's id works for any program, \
    and `phasetop --help` says how to probe one";
const IF_RUNNING: &str = "if it is running, give its process id";

pub enum Resolved {
    One(Source),
    /// The user has to pick among the probed processes with this name, or among all. There are
    /// several, or none yet.
    Choice {
        name: Option<String>,
        found: Vec<Probed>,
    },
}

impl Resolved {
    /// For commands that cannot ask.
    pub fn without_asking(self) -> Result<Source> {
        match self {
            Self::One(source) => Ok(source),
            Self::Choice { found, .. } if found.is_empty() => {
                Err(not_found("no probed process is running"))
            }
            Self::Choice { found, .. } => {
                let each: Vec<String> =
                    found.iter().map(|one| format!("{} ({})", one.pid, one.name())).collect();
                bail!("several probed processes match: {}; pick with --pid", each.join(", "))
            }
        }
    }
}

pub fn resolve(args: SourceArgs) -> Result<Resolved> {
    let options = import::ImportOptions::from(args.import.clone());
    let resolved = find(args, options.clone())?;
    let is_file = matches!(
        resolved,
        Resolved::One(Source::File(..) | Source::StandardInput(_) | Source::Several { .. })
    );
    ensure!(
        is_file || !options.has_chosen_fields(),
        "--function-from and --phase-from apply only to a trace in a file, a folder or a pipe"
    );
    Ok(resolved)
}

/// As [`resolve`], for a server. No source, or a name, stands for processes that are yet to start too.
pub fn resolve_for_server(args: SourceArgs) -> Result<Source> {
    let is_alone = args.pid.is_empty() && args.launch.is_empty() && args.more_sources.is_empty();
    let word = args.source.as_ref().map(|word| word.to_string_lossy().into_owned());
    if is_alone && word.as_deref().is_none_or(is_process_name) {
        return Ok(Source::Arrivals { name: args.name.or(word) });
    }
    resolve(args)?.without_asking()
}

/// Whether a word is no process id, and no file. A running process goes before a file of its name.
fn is_process_name(word: &str) -> bool {
    let is_other = word == "-" || is_number(word) || word.contains(std::path::is_separator);
    !is_other && (!Path::new(word).exists() || by_name(word).is_some())
}

fn is_number(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())
}

fn find(args: SourceArgs, options: import::ImportOptions) -> Result<Resolved> {
    if !args.launch.is_empty() {
        return Ok(Resolved::One(command(args.launch)));
    } else if !args.pid.is_empty() {
        return by_pids(&args.pid).map(Resolved::One);
    } else if let Some(name) = args.name {
        return by_name(&name)
            .ok_or_else(|| not_found(&format!("no probed process is named `{name}`")));
    }
    let Some(word) = args.source else {
        return Ok(choice(None, source::probed_processes()));
    };
    if args.more_sources.is_empty() {
        return by_word(word, options);
    }
    several(&[vec![word], args.more_sources].concat(), &options).map(Resolved::One)
}

/// Running processes alone are one source, since they are all on this machine.
fn several(words: &[OsString], options: &import::ImportOptions) -> Result<Source> {
    let (mut parts, mut processes) = (Vec::new(), Vec::<Probed>::new());
    for (name, word) in name_each(words) {
        let mut source = match by_word(word, options.clone())? {
            Resolved::One(source) => source,
            Resolved::Choice { found, .. } => Source::Processes(found),
        };
        if let Source::Processes(found) = &mut source {
            found.retain(|new| processes.iter().all(|known| known.pid != new.pid));
            if found.is_empty() {
                continue;
            }
            processes.extend_from_slice(found);
        }
        parts.push((name, source));
    }
    let readers_of_input =
        parts.iter().filter(|(_, part)| matches!(part, Source::StandardInput(_)));
    ensure!(readers_of_input.count() < 2, "standard input can be only one of the sources");
    if parts.iter().all(|(_, part)| matches!(part, Source::Processes(_))) {
        return Ok(Source::Processes(processes));
    }
    Ok(Source::Several { parts, stops_at_state: false })
}

fn by_word(word: OsString, options: import::ImportOptions) -> Result<Resolved> {
    let (text, path) = (word.to_string_lossy(), PathBuf::from(&word));
    let has_folder = text.contains(std::path::is_separator);
    if text == "-" {
        Ok(Resolved::One(Source::StandardInput(options)))
    } else if is_number(&text) {
        by_pids(&[text.parse().map_err(|_| anyhow!("there is no process {text}"))?])
            .map(Resolved::One)
    } else if let Some(found) = (!has_folder).then(|| by_name(&text)).flatten() {
        Ok(found)
    } else if let Some(kind) = ProgramKind::of(&path) {
        let what =
            if kind == ProgramKind::Executable { "a program's binary data" } else { "a script" };
        let tip = mistakes::how_to_start(&text, &mistakes::given_words());
        bail!("`{text}` is {what}, and no recording or trace: {tip}; {IF_RUNNING}")
    } else if has_folder || path.exists() {
        Ok(Resolved::One(Source::File(path, options)))
    } else {
        Err(unknown_word(&text))
    }
}

/// The error for a source that is neither a process nor a file, with what was most likely meant.
fn unknown_word(word: &str) -> anyhow::Error {
    let what = format!("`{word}` is no probed process and no file");
    let program = word.split_whitespace().next().unwrap_or(word);
    if let Some(tip) = mistakes::for_first_word(word) {
        anyhow!("{what}; {tip}")
    } else if source::is_program(program) {
        anyhow!(
            "{what}: {}; {IF_RUNNING}",
            mistakes::how_to_start(program, &mistakes::given_words())
        )
    } else if Path::new(word).extension().is_some() {
        // A file was meant, and advice on probes would mislead.
        anyhow!(what)
    } else {
        not_found(&what)
    }
}

/// `words` holds at least the program.
pub fn command(mut words: Vec<OsString>) -> Source {
    let line = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let inner = naming::inner_program(line, Folder(Some(Path::new("."))));
    let title =
        Path::new(&inner).file_name().map_or(inner.clone(), |it| it.to_string_lossy().into());
    let program = words.remove(0);
    let is_build = super::cargo::is_build(&program, &words);
    Source::Command(Launch { is_build, ..Launch::new(program, words, title) })
}

fn by_pids(pids: &[u32]) -> Result<Source> {
    let pids: Vec<Pid> = pids.iter().copied().map(Pid).collect();
    let mut found = source::probed_among(&pids);
    for pid in pids {
        if found.iter().all(|process| process.pid != pid) {
            found.push(Probed::unprobed(pid).ok_or_else(|| anyhow!("there is no process {pid}"))?);
        }
    }
    Ok(Source::Processes(found))
}

fn by_name(name: &str) -> Option<Resolved> {
    let mut found = source::probed_processes();
    found.retain(|process| process.is_named(name));
    (!found.is_empty()).then(|| choice(Some(name.into()), found))
}

fn choice(name: Option<String>, found: Vec<Probed>) -> Resolved {
    if found.len() == 1 {
        Resolved::One(Source::Processes(found))
    } else {
        Resolved::Choice { name, found }
    }
}

/// `what`, and the likeliest reason.
pub fn not_found(what: &str) -> anyhow::Error {
    let problem = source::folder_problems().into_iter().next();
    anyhow!("{what} ({})", problem.as_deref().unwrap_or(WITHOUT_A_PROBE))
}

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
fn name_each(words: &[OsString]) -> Vec<(SourceName, OsString)> {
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
