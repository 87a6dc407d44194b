//! Finds what one program's arguments say that it makes or reads.
//!
//! A word counts as a file only if that file exists, or if the program's own syntax says so.

use super::known::Folder;
use super::paths::{extension, is_plain, looks_like_file};
use super::tools::{Tool, program_name};

const SOURCE_EXTENSIONS: [&str; 20] = [
    "c", "cc", "cpp", "cxx", "c++", "C", "cppm", "m", "mm", "cu", "s", "S", "asm", "i", "ii", "f",
    "f90", "F90", "h", "hpp",
];
/// An unknown program's `-o` is taken to name its output if that has one of these, or a source's.
const OUTPUT_EXTENSIONS: [&str; 12] =
    ["o", "obj", "a", "lib", "so", "dll", "exe", "inc", "rs", "go", "java", "wasm"];
const SCRIPT_EXTENSIONS: [&str; 10] =
    ["sh", "bash", "py", "pl", "rb", "js", "mjs", "lua", "php", "tcl"];
/// A compiler's options whose value is the next word, which is then not the file that is compiled.
const VALUE_OPTIONS: [&str; 12] = [
    "-D",
    "-U",
    "-Xlinker",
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
/// Only so many of an unknown program's arguments are looked up in the file system.
const MOST_LOOKUPS: usize = 16;
/// With `--keep-arguments`, an unknown program's name is followed by at most so many words, of at
/// most so many bytes each.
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
pub struct JobSubject<'a> {
    pub rank: Rank,
    pub label: Option<String>,
    pub file: Option<&'a str>,
    /// The arguments that are known to be targets or files, even if those do not exist yet.
    pub words: Vec<&'a str>,
}

impl<'a> JobSubject<'a> {
    fn file(rank: Rank, file: &'a str) -> Option<Self> {
        Some(Self { rank, label: None, file: Some(file), words: vec![file] })
    }

    fn label(rank: Rank, label: String) -> Option<Self> {
        Some(Self { rank, label: Some(label), file: None, words: Vec::new() })
    }

    /// Whether it is only a program's name, which that program's other runs have too.
    pub fn is_vague(&self) -> bool {
        self.rank == Rank::Program && self.label.as_ref().is_some_and(|it| !it.contains(' '))
    }
}

/// `output` is where a shell sends the program's output.
pub fn of<'a>(
    program: &'a str,
    arguments: &'a [String],
    output: Option<&'a str>,
    folder: Folder<'_>,
) -> JobSubject<'a> {
    let (tool, name) = (Tool::of(program), program_name(program));
    // A project's own `./install` is not the system's.
    let is_of_system = program == name || program.ends_with(&format!("bin/{name}"));
    let known = match tool {
        Tool::Compiler => of_compiler(name, arguments),
        Tool::Linker => value_of("-o", arguments).and_then(|it| JobSubject::file(Rank::Links, it)),
        Tool::Archiver => operands(arguments)
            .find(|word| matches!(extension(word), Some("a" | "lib" | "rlib")))
            .and_then(|archive| JobSubject::file(Rank::Links, archive)),
        Tool::Rustc => of_rustc(arguments),
        Tool::GoStep => of_go_tool(name, arguments),
        Tool::Javac => of_javac(arguments),
        Tool::CMake => of_cmake(arguments),
        Tool::FileWriter if is_of_system => (operands(arguments).next_back())
            .filter(|file| is_plain(file))
            .and_then(|file| JobSubject::file(Rank::Writes, file)),
        Tool::Shell | Tool::Interpreter => of_script(arguments, output, folder),
        _ => None,
    };
    known.unwrap_or_else(|| {
        let subject = of_unknown(name, arguments, output, folder);
        match (tool, subject.rank) {
            (_, Rank::Writes) => JobSubject { label: None, ..subject },
            (Tool::Trivial, _) => JobSubject { rank: Rank::Trivial, file: None, ..subject },
            _ => subject,
        }
    })
}

/// A few arguments that tell a run with a vague `subject` from the program's other runs. They may
/// be secrets.
pub fn telling_words(arguments: &[String], subject: &JobSubject<'_>) -> Vec<String> {
    let script = arguments.iter().position(|word| subject.words.contains(&word.as_str()));
    let arguments = &arguments[script.map_or(0, |at| at + 1)..];
    if let Some(file) = operands(arguments).find(|word| looks_like_file(word)) {
        return vec![file.into()];
    }
    let is_short = |word: &&String| word.len() <= WORD_BYTES && is_plain(word);
    arguments.iter().take_while(is_short).take(MOST_WORDS).cloned().collect()
}

fn operands(arguments: &[String]) -> impl DoubleEndedIterator<Item = &str> {
    arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-'))
}

fn value_of<'a>(option: &str, arguments: &'a [String]) -> Option<&'a str> {
    let pair = arguments.windows(2).find(|pair| pair[0] == option)?;
    Some(pair[1].as_str()).filter(|value| !value.contains('$') && !value.starts_with("/dev/"))
}

/// The source that a compiler's arguments spell out.
pub fn source_of(arguments: &[String]) -> Option<&str> {
    let is_source = |&(index, word): &(usize, &String)| {
        let is_value = index > 0 && VALUE_OPTIONS.contains(&arguments[index - 1].as_str());
        let is_file = !word.starts_with('-') && !word.contains(['$', '=']);
        is_file && !is_value && extension(word).is_some_and(|it| SOURCE_EXTENSIONS.contains(&it))
    };
    arguments.iter().enumerate().find(is_source).map(|(_, word)| word.as_str())
}

/// A compilation is named after its source, and a link after its output.
fn of_compiler<'a>(name: &str, arguments: &'a [String]) -> Option<JobSubject<'a>> {
    let source = source_of(arguments);
    let stops_early = |word: &String| matches!(&**word, "-c" | "/c" | "-S" | "-E" | "-cc1");
    let output = value_of("-o", arguments);
    let is_assembler = name.ends_with("as");
    let is_compilation =
        name.starts_with("cc1") || is_assembler || arguments.iter().any(stops_early);
    let subject = match is_compilation {
        true => JobSubject::file(Rank::Compiles, source.or(output)?),
        false => JobSubject::file(Rank::Links, output.or(source)?),
    };
    // The compiler that wrote the assembler's input may be named after the same output.
    let label = (is_assembler && source.is_none()).then(|| name.into());
    Some(JobSubject { label, words: source.into_iter().chain(output).collect(), ..subject? })
}

fn of_rustc(arguments: &[String]) -> Option<JobSubject<'_>> {
    let root = operands(arguments).find(|word| word.ends_with(".rs"))?;
    let crate_name = value_of("--crate-name", arguments);
    let subject = match crate_name {
        // Every package's build script has the same crate name.
        Some(name) if !name.starts_with("build_script_") => {
            JobSubject::label(Rank::Compiles, name.into())
        }
        _ => JobSubject::file(Rank::Compiles, root),
    };
    Some(JobSubject { words: crate_name.into_iter().chain([root]).collect(), ..subject? })
}

fn of_go_tool<'a>(name: &str, arguments: &[String]) -> Option<JobSubject<'a>> {
    let package = value_of("-p", arguments).or_else(|| value_of("-importpath", arguments));
    match name {
        "compile" => JobSubject::label(Rank::Compiles, package?.into()),
        // The output lies in a temporary folder, whose name differs in each build.
        "link" => {
            let output = program_name(value_of("-o", arguments)?);
            JobSubject::label(Rank::Links, format!("{output} (link)"))
        }
        _ => JobSubject::label(Rank::Compiles, format!("{} ({name})", package?)),
    }
}

fn of_javac(arguments: &[String]) -> Option<JobSubject<'_>> {
    let mut sources = operands(arguments).filter(|word| word.ends_with(".java"));
    let (first, others) = (sources.next()?, sources.count());
    let label = (others > 0).then(|| format!("{} files from", others + 1));
    Some(JobSubject { label, ..JobSubject::file(Rank::Compiles, first)? })
}

/// The makefiles that CMake writes call `cmake -E` for links and for small chores.
fn of_cmake(arguments: &[String]) -> Option<JobSubject<'_>> {
    let chore = value_of("-E", arguments).filter(|chore| is_plain(chore))?;
    let folder = value_of("cmake_link_script", arguments).and_then(|it| it.rsplit('/').nth(1));
    match folder.and_then(|folder| folder.strip_suffix(".dir")) {
        Some(target) => JobSubject::label(Rank::Links, format!("{target} (link)")),
        None => JobSubject::label(Rank::Program, format!("cmake -E {chore}")),
    }
}

/// A script is named as a program would be. Code on the command line is never part of a name.
fn of_script<'a>(
    arguments: &'a [String],
    output: Option<&'a str>,
    folder: Folder<'_>,
) -> Option<JobSubject<'a>> {
    let is_script = |&(at, word): &(usize, &String)| match arguments[..at].last() {
        _ if !is_plain(word) || word.starts_with('+') => false,
        None => true,
        // After an option, the word may be that option's value or a piece of code.
        Some(option) => {
            let is_named_so = extension(word).is_some_and(|it| SCRIPT_EXTENSIONS.contains(&it));
            option == "-m" || (is_named_so && option != "-") || folder.has_file(word)
        }
    };
    let first_operand = arguments.iter().enumerate().find(|(_, word)| !word.starts_with('-'));
    let (at, script) = first_operand.filter(is_script)?;
    let mut subject = of_unknown(program_name(script), &arguments[at + 1..], output, folder);
    subject.words.push(script);
    Some(subject)
}

fn of_unknown<'a>(
    name: &str,
    arguments: &'a [String],
    output: Option<&'a str>,
    folder: Folder<'_>,
) -> JobSubject<'a> {
    // Whether an output exists depends on earlier builds, and a job's name must not.
    let after_o = value_of("-o", arguments);
    let is_code = |file: &&str| {
        let is_usual = |end| SOURCE_EXTENSIONS.contains(&end) || OUTPUT_EXTENSIONS.contains(&end);
        extension(file).is_some_and(is_usual)
    };
    let written = after_o.filter(is_code).or(output).filter(|file| is_plain(file));
    let inputs = operands(arguments).filter(|&word| looks_like_file(word) && Some(word) != after_o);
    let file = written.or_else(|| inputs.take(MOST_LOOKUPS).find(|word| folder.has_file(word)));
    let rank = match (written, file) {
        (Some(_), _) => Rank::Writes,
        (None, Some(_)) => Rank::Reads,
        (None, None) => Rank::Program,
    };
    JobSubject { rank, label: Some(name.into()), file, words: file.into_iter().collect() }
}
