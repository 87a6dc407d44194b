//! Why cargo runs a job, from the fingerprint that the job's previous run has left.
//!
//! Cargo replaces a fingerprint when its job ends, so it must be read as the job starts. Nothing is
//! written, and the values of variables are only compared.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::rustc_call::{CargoCall, CargoJob, JobKind};

/// A folder that a build script watches is searched no further than this for a changed file.
const MOST_FILES: usize = 20_000;
/// If it cannot be told which of a script's variables has changed, at most so many are named.
const MOST_VARIABLES: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum UnitChange {
    File(PathBuf),
    MissingFile(PathBuf),
    Variable(String),
    /// An earlier command has rebuilt the library with this name.
    Library(String),
    /// It has no fingerprint. One with other settings may have been written, first at this time.
    New(Option<SystemTime>),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Staleness {
    pub certain: Option<UnitChange>,
    /// It is the cause only if nothing that the job needs has been rebuilt.
    pub possible: Option<UnitChange>,
}

struct UnitFiles<'a> {
    /// Such as `target/debug/.fingerprint`.
    fingerprints: PathBuf,
    package: &'a Path,
    package_name: &'a str,
    call: &'a CargoCall,
    environment: &'a [(OsString, OsString)],
}

/// `None` if cargo's files cannot be found or have been replaced already.
pub fn staleness(
    job: &CargoJob,
    call: &CargoCall,
    environment: &[(OsString, OsString)],
) -> Option<Staleness> {
    let out_dir = call.variable("OUT_DIR").map(Path::new);
    let folder = if job.kind == JobKind::ScriptRun { out_dir } else { call.output_folder() };
    let mut fingerprints = folder?.ancestors().take(4).map(|it| it.join(".fingerprint"));
    let files = UnitFiles {
        fingerprints: fingerprints.find(|it| it.is_dir())?,
        package: Path::new(job.package.as_ref()?),
        package_name: call.variable("CARGO_PKG_NAME")?,
        call,
        environment,
    };
    let script = out_dir.and_then(Path::parent).filter(|_| job.needs_script);
    match job.kind {
        JobKind::ScriptRun => files.of_script_run(script?),
        JobKind::Rustdoc => None,
        JobKind::Compilation | JobKind::ScriptCompilation => files.of_compilation(job, script),
    }
}

impl UnitFiles<'_> {
    /// The files in the fingerprints of all the package's units.
    fn of_package(&self) -> impl Iterator<Item = PathBuf> {
        let is_own = |it: &PathBuf| {
            file_name(it).rsplit_once('-').is_some_and(|(name, _)| name == self.package_name)
        };
        entries(&self.fingerprints).filter(is_own).flat_map(|folder| entries(&folder))
    }

    fn of_compilation(&self, job: &CargoJob, script: Option<&Path>) -> Option<Staleness> {
        let own = match self.call.codegen_values("extra-filename").next() {
            Some(hash) => self.fingerprints.join(format!("{}{hash}", self.package_name)),
            // The file of a dynamic library has no hash in its name.
            None => {
                let starts = self.of_package().filter(|it| it.ends_with("invoked.timestamp"));
                starts.max_by_key(|it| modified(it))?.parent()?.into()
            }
        };
        let Some(list) = entries(&own).find(|it| file_name(it).starts_with("dep-")) else {
            let others = self.of_package().filter(|it| self.is_same_target(it, job) == Some(true));
            let change = UnitChange::New(others.filter_map(|it| modified(&it)).min());
            return Some(Staleness { certain: Some(change), possible: None });
        };
        // Cargo dates the list of inputs back to the start of the run that made it.
        let since =
            modified(&list).filter(|&it| Some(it) < modified(&own.join("invoked.timestamp")))?;
        let InputList { files, variables } = InputList::parse(&fs::read(list).ok()?)?;
        let script = script.filter(|folder| modified(&folder.join("output")) > Some(since));
        let script = script.and_then(|it| self.of_script(it, since)).unwrap_or_default();
        let variable =
            variables.into_iter().find(|(name, value)| self.differs(name, value.as_deref()));
        // rustc links unchanged metadata from its cache, with the old time.
        let is_newer =
            |file: &Path| modified(file).max(modified(&file.with_extension("rlib"))) > Some(since);
        let mut libraries = self.call.values("--extern").filter_map(|it| it.split_once('='));
        let library = libraries.find(|(_, file)| is_newer(file.as_ref()));
        Some(Staleness {
            certain: (self.changed_among(files, since))
                .or(variable.map(|(name, _)| UnitChange::Variable(name)))
                .or(script.certain),
            possible: (script.possible)
                .or(library.map(|(name, _)| UnitChange::Library(name.into())))
                .or_else(|| self.changed_among(["Cargo.toml"], since)),
        })
    }

    /// Whether a fingerprint's file, such as `dep-test-lib-app`, is that of the job with other settings.
    fn is_same_target(&self, file: &Path, job: &CargoJob) -> Option<bool> {
        let (unit, name) = (file_name(file).strip_prefix("dep-")?, self.call.crate_name()?);
        let (_, hash) = file_name(file.parent()?).rsplit_once('-')?;
        let stem = self.call.output_folder()?.join(format!("lib{name}-{hash}"));
        let has = |extension| stem.with_extension(extension).exists();
        Some(
            unit.replace('-', "_").ends_with(&format!("_{name}"))
                && unit.starts_with("test-") == self.call.has_flag("--test")
                && unit.starts_with("lib-") == job.output.is_some()
                && (has("rmeta") && !has("rlib")) != job.writes_code,
        )
    }

    fn of_script_run(&self, folder: &Path) -> Option<Staleness> {
        // A quick script has replaced its output by now. The package's crates are still as they were.
        let of_crates = || {
            let is_list =
                |name: &str| name.starts_with("dep-") && !name.starts_with("dep-build-script-");
            self.of_package()
                .filter(|it| is_list(file_name(it)))
                .filter_map(|it| modified(&it))
                .max()
        };
        let started = modified(&folder.join("invoked.timestamp"));
        let since = modified(&folder.join("output"));
        match since.and_then(|it| Some(it).filter(|&it| Some(it) < started).or_else(of_crates)) {
            Some(since) => self.of_script(folder, since),
            None => Some(Staleness { certain: None, possible: Some(UnitChange::New(None)) }),
        }
    }

    /// What has changed of the things that a build script watches. `folder` holds its output.
    fn of_script(&self, folder: &Path, since: SystemTime) -> Option<Staleness> {
        let mut own = entries(&self.fingerprints.join(folder.file_name()?));
        let record = own.find(|it| file_name(it).ends_with(".json"))?;
        let is_earlier = modified(&record) < modified(&folder.join("invoked.timestamp"));
        let record: Value = serde_json::from_slice(&fs::read(record).ok()?).ok()?;
        let (mut files, mut variables) = (Vec::new(), Vec::new());
        for rule in record["local"].as_array()? {
            // A script that names nothing watches its whole package.
            files.extend(rule.get("Precalculated").map(|_| ""));
            let paths = rule["RerunIfChanged"]["paths"].as_array().into_iter().flatten();
            files.extend(paths.filter_map(Value::as_str));
            let rule = &rule["RerunIfEnvChanged"];
            let may_differ = |name: &&str| !is_earlier || self.differs(name, rule["val"].as_str());
            variables.extend(rule["var"].as_str().filter(may_differ));
        }
        let is_telling = (1..=MOST_VARIABLES).contains(&variables.len());
        let possible = is_telling.then(|| UnitChange::Variable(variables.join(" or ")));
        Some(Staleness { certain: self.changed_among(files, since), possible })
    }

    fn differs(&self, name: &str, earlier: Option<&str>) -> bool {
        let value = self.environment.iter().find(|(set, _)| set == name);
        value.and_then(|(_, value)| value.to_str()) != earlier
    }

    /// A file that is missing, or else the newest that was written after `since`. Folders are searched.
    fn changed_among(
        &self,
        files: impl IntoIterator<Item = impl AsRef<Path>>,
        since: SystemTime,
    ) -> Option<UnitChange> {
        let mut files = Vec::from_iter(files.into_iter().map(|file| self.package.join(file)));
        if let Some(missing) = files.iter().find(|file| !file.exists()) {
            return Some(UnitChange::MissingFile(missing.clone()));
        }
        let is_source = |it: &PathBuf| {
            let is_cargos = self.fingerprints.starts_with(it) || it.ends_with("Cargo.lock");
            !(is_cargos || file_name(it).starts_with('.') || it.join("Cargo.toml").exists())
        };
        let mut newest = (since, None);
        for _ in 0..MOST_FILES {
            let Some(file) = files.pop() else { break };
            if file.is_dir() {
                files.extend(entries(&file).filter(is_source));
            } else if let Some(time) = modified(&file).filter(|&time| time > newest.0) {
                newest = (time, Some(file));
            }
        }
        newest.1.map(UnitChange::File)
    }
}

/// The files and variables that a compilation has read, as cargo keeps them in `dep-*`.
struct InputList {
    /// Each is absolute, or relative to the package. Generated files are left out.
    files: Vec<String>,
    variables: Vec<(String, Option<String>)>,
}

impl InputList {
    /// Lengths and counts take 4 bytes. Since cargo 1.84 there is a header, and a file may have a checksum.
    fn parse(bytes: &[u8]) -> Option<Self> {
        let flag = |bytes: &mut &[u8]| Some(*bytes.split_off_first()? != 0);
        let number =
            |bytes: &mut &[u8]| Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?));
        let text = |bytes: &mut &[u8]| {
            let length = number(bytes)? as usize;
            Some(String::from_utf8_lossy(bytes.split_off(..length)?).into_owned())
        };
        let after_header = bytes.strip_prefix(&[1, 0, 0, 0, 255, 1]);
        let (bytes, mut files, mut variables) =
            (&mut after_header.unwrap_or(bytes), Vec::new(), Vec::new());
        for _ in 0..number(bytes)? {
            let (is_outside_package, file) = (flag(bytes)?, text(bytes)?);
            if after_header.is_some() && flag(bytes)? {
                bytes.split_off(..8).and_then(|_size| text(bytes))?;
            }
            files.extend((!is_outside_package || Path::new(&file).is_absolute()).then_some(file));
        }
        for _ in 0..number(bytes)? {
            variables.push((text(bytes)?, if flag(bytes)? { Some(text(bytes)?) } else { None }));
        }
        Some(Self { files, variables })
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}
