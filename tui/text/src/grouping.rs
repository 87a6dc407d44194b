//! The kinds of row among the functions, and the groups that functions can be added up in.
//! Both go by a function's name alone, so they work on any run.

use std::borrow::Cow;

use crate::symbol;

/// What the name of a header's row starts with.
pub const HEADER_PREFIX: &str = "[header] ";
/// What the name of a class's row starts with.
pub const CLASS_PREFIX: &str = "[class] ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowKind {
    Function,
    Header,
    Class,
    Template,
    /// These rows are not among the functions: each sums up one file of a build folder.
    File,
}

impl RowKind {
    pub const ALL: [Self; 5] =
        [Self::Function, Self::Header, Self::Class, Self::Template, Self::File];

    pub fn word(self) -> &'static str {
        match self {
            Self::Function => "function",
            Self::Header => "header",
            Self::Class => "class",
            Self::Template => "template",
            Self::File => "file",
        }
    }

    pub fn plural(self) -> &'static str {
        match self {
            Self::Function => "functions",
            Self::Header => "headers",
            Self::Class => "classes",
            Self::Template => "templates",
            Self::File => "files",
        }
    }

    pub fn help(self) -> &'static str {
        match self {
            Self::Function => "Neither headers nor classes",
            Self::Header => "Headers, with who includes them",
            Self::Class => "Classes that were parsed or instantiated",
            Self::Template => "Instances of class and function templates",
            Self::File => "The files of a build folder, each as a whole",
        }
    }

    /// Whether the function with this name is of this kind.
    pub fn includes(self, name: &str) -> bool {
        let (prefix, rest) = split_prefix(name);
        match self {
            Self::Function => prefix.is_empty(),
            Self::Header => prefix == HEADER_PREFIX,
            Self::Class => prefix == CLASS_PREFIX,
            Self::Template => prefix != HEADER_PREFIX && is_template(rest),
            Self::File => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    Template,
    Module,
    Folder,
    Crate,
}

impl Grouping {
    pub const ALL: [Self; 4] = [Self::Template, Self::Module, Self::Folder, Self::Crate];

    pub fn word(self) -> &'static str {
        match self {
            Self::Template => "template",
            Self::Module => "module",
            Self::Folder => "folder",
            Self::Crate => "crate",
        }
    }

    pub fn help(self) -> &'static str {
        match self {
            Self::Template => "All instances of a template or a generic function",
            Self::Module => "All that is in one module, namespace, class or source file",
            Self::Folder => "All the files in one folder",
            Self::Crate => "All that is in one crate or outermost namespace",
        }
    }

    /// The name of a function's group. A function that belongs to none keeps its own name.
    pub fn group_of(self, name: &str) -> Cow<'_, str> {
        let (prefix, rest) = split_prefix(name);
        let is_header = prefix == HEADER_PREFIX;
        let group: Option<Cow<'_, str>> = match self {
            Self::Folder if is_header => folder(rest).map(Cow::from),
            _ if is_header => None,
            Self::Template => template_set(rest).map(Cow::from),
            Self::Folder => path_in(rest).and_then(folder).map(Cow::from),
            // A class is in its namespace with the functions there, so it loses its prefix.
            Self::Module => return module(rest).unwrap_or(name.into()),
            Self::Crate => return outermost_scope(rest).map_or(name.into(), Cow::from),
        };
        match group {
            None => name.into(),
            Some(group) if prefix.is_empty() => group,
            Some(group) => format!("{prefix}{group}").into(),
        }
    }
}

fn split_prefix(name: &str) -> (&str, &str) {
    let prefix = [HEADER_PREFIX, CLASS_PREFIX].into_iter().find(|prefix| name.starts_with(prefix));
    name.split_at(prefix.map_or(0, str::len))
}

/// Whether it has a [`template_set`], which takes longer to make.
fn is_template(name: &str) -> bool {
    name.contains('<')
        && symbol::template_arguments(name).any(|arguments| name[arguments.end..].starts_with('>'))
}

fn template_set(name: &str) -> Option<String> {
    let set = name.contains('<').then(|| symbol::without_template_arguments(name))?;
    set.contains("<$>").then_some(set)
}

/// The path in `src/a.c`, `Compiling src/a.c`, `parse (src/a.py:12)` or `src/a.cmake:9`.
fn path_in(name: &str) -> Option<&str> {
    if name.contains('<') && name.contains("::") {
        return None;
    }
    let is_path = |word: &&str| word.contains(['/', '\\']);
    // A name that starts as a path is one, with any spaces that it has.
    let is_whole = name.split(' ').next().filter(is_path).is_some() && !name.contains([',', '(']);
    let path = if is_whole { name } else { name.split([' ', '(', ')', ',']).find(is_path)? };
    let is_number = |line: &str| line.bytes().all(|byte| byte.is_ascii_digit());
    Some(path.rsplit_once(':').filter(|(_, line)| is_number(line)).map_or(path, |(file, _)| file))
}

/// It ends in its separator, which tells it from a file.
fn folder(path: &str) -> Option<&str> {
    Some(&path[..=path.rfind(['/', '\\'])?])
}

/// The type in Rust's `<T as Trait>::method`, and otherwise the name itself.
fn implementing_type(name: &str) -> &str {
    let first = symbol::scopes(name).next().unwrap_or(name);
    let Some(inner) = first.strip_prefix('<').and_then(|inner| inner.strip_suffix('>')) else {
        return name;
    };
    let own_type = inner.split(" as ").next().unwrap_or(inner);
    own_type.trim_start_matches(['&', '*']).trim_start_matches("mut ").trim_start_matches("dyn ")
}

fn module(name: &str) -> Option<Cow<'_, str>> {
    let own_type = implementing_type(name);
    let last = symbol::scopes(name).last()?;
    let scope = match name.len().checked_sub(last.len() + "::".len()) {
        _ if own_type.len() < name.len() => own_type,
        Some(len) => &name[..len],
        None => {
            return path_in(name)
                .or_else(|| Some(dotted(name)?.rsplit_once('.')?.0))
                .map(Cow::from);
        }
    };
    Some(template_set(scope).map_or(scope.into(), Cow::from))
}

fn outermost_scope(name: &str) -> Option<&str> {
    let mut scopes = symbol::scopes(implementing_type(name));
    let first = scopes.next()?;
    if scopes.next().is_some() {
        return Some(&first[..symbol::first_bracket(first, b'<').unwrap_or(first.len())]);
    }
    // The rows of a cargo build: `app (test)`, `lexer/it (test)` and `syn 2.0.119`.
    let (package, rest) = name.split_once([' ', '/']).unwrap_or_default();
    let is_job = rest.ends_with(')') || rest.starts_with(|c: char| c.is_ascii_digit());
    let is_crate = is_job && !package.is_empty() && !rest.contains(':');
    is_crate.then_some(package).or_else(|| dotted(name)?.split('.').next())
}

/// The name, if it is like D's, Java's or Python's `app.parser.parse`, and not like `main.c`.
fn dotted(name: &str) -> Option<&str> {
    const LONGEST_EXTENSION: usize = 3;
    let (_, last) = name.rsplit_once('.')?;
    (last.len() > LONGEST_EXTENSION && !name.contains([' ', '/', '\\'])).then_some(name)
}

#[test]
fn a_name_has_a_group_of_each_kind() {
    for (name, groups) in [
        ("ns::Vec<a::B>::push<int>", ["ns::Vec<$>::push<$>", "ns::Vec<$>", "", "ns"]),
        ("[class] std::map<int, int>", ["[class] std::map<$>", "std", "", "std"]),
        ("f<(lambda at /p/a.cc:3:6)>::g", ["f<$>::g", "f<$>", "", "f"]),
        (
            "<&app::ast::Tree<T> as core::fmt::Debug>::fmt",
            ["<&app::ast::Tree<$> as core::fmt::Debug>::fmt", "app::ast::Tree<$>", "", "app"],
        ),
        ("[header] /my code/a.h", ["", "", "[header] /my code/", ""]),
        ("Compiling lib/a.cc", ["", "lib/a.cc", "lib/", ""]),
        ("fib (/p/a.py:12)", ["", "/p/a.py", "/p/", ""]),
        ("/p/CMakeLists.txt:9", ["", "/p/CMakeLists.txt", "/p/", ""]),
        ("app.parser.parse", ["", "app.parser", "", "app"]),
        ("syn 2.0.119", ["", "", "", "syn"]),
        ("app (bin, test)", ["", "", "", "app"]),
        ("main.o", ["", "", "", ""]),
    ] {
        let wanted = groups.map(|group| if group.is_empty() { name } else { group });
        assert_eq!(Grouping::ALL.map(|grouping| grouping.group_of(name)), wanted);
    }
}
