//! Finds what one program's arguments say that it makes or reads.

use super::paths::{extension, is_plain, looks_like_file};
use super::tools::{Tool, program_name};

const SOURCE_EXTENSIONS: [&str; 20] = [
    "c", "cc", "cpp", "cxx", "c++", "C", "cppm", "m", "mm", "cu", "s", "S", "asm", "i", "ii", "f",
    "f90", "F90", "h", "hpp",
];
/// A compiler's options whose value is a file, but not the one that is compiled.
const FILE_OPTIONS: [&str; 9] = [
    "-o",
    "-MF",
    "-MT",
    "-MQ",
    "-include",
    "-imacros",
    "-dumpbase",
    "-dumpbase-ext",
    "-main-file-name",
];
/// An unknown program's name is followed by at most so many words, of at most so many bytes each.
const MOST_WORDS: usize = 3;
const WORD_BYTES: usize = 12;

/// How much a command says of its job. The name of a script's job comes from its highest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Trivial,
    Program,
    Reads,
    Writes,
    Links,
    Compiles,
}

/// A job's name is the label and the file, as far as it has them.
#[derive(Debug)]
pub struct Subject<'a> {
    pub rank: Rank,
    pub label: Option<String>,
    pub file: Option<&'a str>,
}

impl<'a> Subject<'a> {
    fn file(rank: Rank, file: &'a str) -> Option<Self> {
        Some(Self { rank, label: None, file: Some(file) })
    }

    fn label(rank: Rank, label: String) -> Option<Self> {
        Some(Self { rank, label: Some(label), file: None })
    }
}

/// `output` is where a shell sends the program's output. With `shows_words`, an unknown program
/// that names no file is told from its other runs by its first few arguments.
pub fn of<'a>(
    program: &'a str,
    arguments: &'a [String],
    output: Option<&'a str>,
    shows_words: bool,
) -> Subject<'a> {
    let (tool, name) = (Tool::of(program), program_name(program));
    let known = match tool {
        Tool::Compiler => of_compiler(name, arguments),
        Tool::Linker => value_of("-o", arguments).and_then(|it| Subject::file(Rank::Links, it)),
        Tool::Archiver => operands(arguments)
            .find(|word| matches!(extension(word), Some("a" | "lib" | "rlib")))
            .and_then(|archive| Subject::file(Rank::Links, archive)),
        Tool::Rustc => of_rustc(arguments),
        Tool::GoStep => of_go_tool(name, arguments),
        Tool::Javac => of_javac(arguments),
        Tool::CMake => of_cmake(arguments),
        Tool::FileWriter => (operands(arguments).next_back())
            .filter(|file| is_plain(file))
            .and_then(|file| Subject::file(Rank::Writes, file)),
        Tool::Shell | Tool::Interpreter => of_script(arguments, output, shows_words),
        _ => None,
    };
    known.unwrap_or_else(|| {
        let subject = of_unknown(name, arguments, output, shows_words);
        match (tool, subject.rank) {
            (_, Rank::Writes) => Subject { label: None, ..subject },
            (Tool::Trivial, _) => {
                Subject { rank: Rank::Trivial, label: Some(name.into()), file: None }
            }
            _ => subject,
        }
    })
}

fn operands(arguments: &[String]) -> impl DoubleEndedIterator<Item = &str> {
    arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-'))
}

fn value_of<'a>(option: &str, arguments: &'a [String]) -> Option<&'a str> {
    let pair = arguments.windows(2).find(|pair| pair[0] == option)?;
    Some(pair[1].as_str()).filter(|value| !value.contains('$') && !value.starts_with("/dev/"))
}

/// A compilation is named after its source, and a link after its output.
fn of_compiler<'a>(name: &str, arguments: &'a [String]) -> Option<Subject<'a>> {
    let is_source = |&(index, word): &(usize, &String)| {
        let is_value = index > 0 && FILE_OPTIONS.contains(&arguments[index - 1].as_str());
        let is_file = !word.starts_with('-') && !word.contains('$');
        is_file && !is_value && extension(word).is_some_and(|it| SOURCE_EXTENSIONS.contains(&it))
    };
    let source = arguments.iter().enumerate().find(is_source).map(|(_, word)| word.as_str());
    let stops_early = |word: &String| matches!(&**word, "-c" | "/c" | "-S" | "-E" | "-cc1");
    let output = value_of("-o", arguments);
    if name.starts_with("cc1") || name.ends_with("as") || arguments.iter().any(stops_early) {
        return Subject::file(Rank::Compiles, source.or(output)?);
    }
    Subject::file(Rank::Links, output.or(source)?)
}

fn of_rustc(arguments: &[String]) -> Option<Subject<'_>> {
    let root = operands(arguments).find(|word| word.ends_with(".rs"))?;
    match value_of("--crate-name", arguments) {
        // Every package's build script has the same crate name.
        Some(name) if !name.starts_with("build_script_") => {
            Subject::label(Rank::Compiles, name.into())
        }
        _ => Subject::file(Rank::Compiles, root),
    }
}

fn of_go_tool<'a>(name: &str, arguments: &[String]) -> Option<Subject<'a>> {
    let package = value_of("-p", arguments).or_else(|| value_of("-importpath", arguments));
    match name {
        "compile" => Subject::label(Rank::Compiles, package?.into()),
        // The output lies in a temporary folder, whose name differs in each build.
        "link" => {
            let output = program_name(value_of("-o", arguments)?);
            Subject::label(Rank::Links, format!("{output} (link)"))
        }
        _ => Subject::label(Rank::Compiles, format!("{} ({name})", package?)),
    }
}

fn of_javac(arguments: &[String]) -> Option<Subject<'_>> {
    let mut sources = operands(arguments).filter(|word| word.ends_with(".java"));
    let (first, others) = (sources.next()?, sources.count());
    let label = (others > 0).then(|| format!("{} files from", others + 1));
    Some(Subject { rank: Rank::Compiles, label, file: Some(first) })
}

/// The makefiles that CMake writes call `cmake -E` for links and for small chores.
fn of_cmake(arguments: &[String]) -> Option<Subject<'_>> {
    let chore = value_of("-E", arguments).filter(|chore| is_plain(chore))?;
    let folder = value_of("cmake_link_script", arguments).and_then(|it| it.rsplit('/').nth(1));
    match folder.and_then(|folder| folder.strip_suffix(".dir")) {
        Some(target) => Subject::label(Rank::Links, format!("{target} (link)")),
        None => Subject::label(Rank::Program, format!("cmake -E {chore}")),
    }
}

/// A script is named as a program would be. Code on the command line is never part of a name.
fn of_script<'a>(
    arguments: &'a [String],
    output: Option<&'a str>,
    shows_words: bool,
) -> Option<Subject<'a>> {
    let at = arguments.iter().position(|word| !word.starts_with('-'))?;
    let is_code = arguments[..at].iter().any(|word| word == "-c" || word == "-e");
    let is_script = is_plain(&arguments[at]) && (!is_code || looks_like_file(&arguments[at]));
    let script = program_name(&arguments[at]);
    is_script.then(|| of_unknown(script, &arguments[at + 1..], output, shows_words))
}

fn of_unknown<'a>(
    name: &str,
    arguments: &'a [String],
    output: Option<&'a str>,
    shows_words: bool,
) -> Subject<'a> {
    let written = value_of("-o", arguments).or(output).filter(|file| is_plain(file));
    let file = written.or_else(|| operands(arguments).find(|word| looks_like_file(word)));
    let mut label = name.to_owned();
    if file.is_none() && shows_words {
        let is_short = |word: &&String| word.len() <= WORD_BYTES && is_plain(word);
        for word in arguments.iter().take_while(is_short).take(MOST_WORDS) {
            label = format!("{label} {word}");
        }
    }
    let rank = match (written, file) {
        (Some(_), _) => Rank::Writes,
        (None, Some(_)) => Rank::Reads,
        (None, None) => Rank::Program,
    };
    Subject { rank, label: Some(label), file }
}
