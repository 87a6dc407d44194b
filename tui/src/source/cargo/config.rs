//! Finds which programs cargo would call, from its command line and its configuration files.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use toml::{Table, Value};

/// Cargo refuses a circle of `include`s. This only has to stop us before cargo gets to say so.
const INCLUDE_DEPTH: u32 = 8;

/// What phasetop needs to know of cargo's arguments.
pub struct CommandLine {
    /// The values of the `--config` options that the build will obey, in their order.
    configs: Vec<OsString>,
    /// The index at which one more `--config` would be obeyed too, and override the others.
    pub config_position: usize,
    /// The folder in which cargo starts its search for configuration files.
    search_start: PathBuf,
}

impl CommandLine {
    pub fn new(arguments: &[OsString]) -> std::io::Result<Self> {
        let own: Vec<&OsString> = arguments.iter().take_while(|&word| word != "--").collect();
        let mut subcommand_index = 0;
        while let Some(word) = own.get(subcommand_index).and_then(|word| word.to_str()) {
            subcommand_index += match word {
                "--config" | "--color" | "--explain" | "-Z" | "-C" => 2,
                _ if word.starts_with(['-', '+']) => 1,
                _ => break,
            };
        }
        let subcommand_index = subcommand_index.min(own.len());
        let is_subcommand =
            |name: &str| own.get(subcommand_index).is_some_and(|&word| word == name);

        // Options after the subcommand replace those before it. `cargo clippy` starts another
        // cargo, which is given only the former.
        let (before, mut configs): (Vec<_>, Vec<_>) =
            values(&own, "--config").partition(|(end, _)| *end <= subcommand_index);
        if configs.is_empty() && !is_subcommand("clippy") {
            configs = before;
        }
        let default_position = subcommand_index + usize::from(is_subcommand("clippy"));

        let cwd = env::current_dir()?;
        // `cargo install` reads no configuration from the current folder.
        let search_start = match (is_subcommand("install"), values(&own, "--path").last()) {
            (true, Some((_, package))) => cwd.join(package),
            (true, None) => {
                env::var_os("CARGO_HOME").map(PathBuf::from).or_else(env::home_dir).unwrap_or(cwd)
            }
            (false, _) => cwd,
        };
        Ok(Self {
            config_position: configs.last().map_or(default_position, |(end, _)| *end),
            configs: configs.into_iter().map(|(_, value)| value).collect(),
            search_start,
        })
    }

    /// The program that a `--config` option gives for `build.KEY`.
    pub fn program_in_options(&self, key: &str) -> Option<PathBuf> {
        self.configs.iter().rev().find_map(|config| {
            if Path::new(config).exists() {
                program_in_file(&std::path::absolute(config).ok()?, key, 0)
            } else {
                program_in(&config.to_str()?.parse().ok()?, key, Path::new("."))
            }
        })
    }

    /// The program that the nearest of the `.cargo/config.toml` files gives for `build.KEY`.
    pub fn program_in_files(&self, key: &str) -> Option<PathBuf> {
        cargo_config2::Walk::new(&self.search_start).find_map(|file| program_in_file(&file, key, 0))
    }
}

/// Each value of `--option value` or `--option=value`, with the index of the word after it.
fn values(words: &[&OsString], option: &str) -> impl Iterator<Item = (usize, OsString)> {
    words.iter().enumerate().filter_map(move |(index, word)| {
        match word.to_str()?.strip_prefix(option)? {
            "" => Some((index + 2, (*words.get(index + 1)?).clone())),
            joined => Some((index + 1, joined.strip_prefix('=')?.into())),
        }
    })
}

/// A file that cannot be read counts as empty here, and cargo reports it in its own words.
fn program_in_file(file: &Path, key: &str, depth: u32) -> Option<PathBuf> {
    let table: Table = fs::read_to_string(file).ok()?.parse().ok()?;
    let folder = file.parent()?;
    // A program's path is relative to the folder above the file's, which usually holds `.cargo`.
    program_in(&table, key, folder.parent().unwrap_or(folder)).or_else(|| {
        let includes = table.get("include").filter(|_| depth < INCLUDE_DEPTH)?.as_array()?;
        includes.iter().rev().find_map(|include| {
            let path = include.get("path").unwrap_or(include).as_str()?;
            program_in_file(&folder.join(path), key, depth + 1)
        })
    })
}

fn program_in(table: &Table, key: &str, base: &Path) -> Option<PathBuf> {
    let program = table.get("build")?.get(key).and_then(Value::as_str)?;
    Some(resolved(program.as_ref(), base))
}

/// Makes a program's path absolute, because cargo runs compilers in other folders than its own.
/// A bare name is left to be looked up in `PATH`.
pub fn resolved(program: &Path, base: &Path) -> PathBuf {
    if program.components().count() < 2 {
        return program.into();
    }
    let path = base.join(program);
    std::path::absolute(&path).unwrap_or(path)
}

#[test]
fn another_config_option_goes_where_cargo_obeys_it_last() {
    for (line, configs, position) in [
        ("build --release", "", 0),
        ("+nightly --color never build", "", 3),
        ("--config a build", "a", 2),
        ("--config a test --config=b --config c name -- --config d", "b c", 6),
        ("--config a clippy -- -Dwarnings", "", 3),
    ] {
        let words = |text: &str| text.split_whitespace().map(OsString::from).collect::<Vec<_>>();
        let parsed = CommandLine::new(&words(line)).unwrap();
        assert_eq!((parsed.configs, parsed.config_position), (words(configs), position), "{line}");
    }
}
