//! Finds the packages that pip has installed together with a Python program's entry point.
//!
//! One distribution may hold several packages, as black holds `blib2to3`. All of them are the
//! program's own code. Its file `NAME.dist-info/RECORD` lists what it has installed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use phasetop_ledger::sampling::CodeFrame;
use phasetop_model::profile::{MOST_OWN_PACKAGES, OwnPackages};

const MOST_RECORD_BYTES: u64 = 16 << 20;
/// No more entry points than this are looked up, since each takes a look at all that is installed.
const MOST_ENTRY_POINTS: usize = 16;

#[derive(Default)]
pub struct EntryPoints(BTreeSet<String>);

impl EntryPoints {
    /// The packages of the frame's distribution, if the frame is of an entry point that is new.
    pub fn packages_of(&mut self, frame: &CodeFrame) -> Vec<String> {
        let Some(file) = &frame.file else { return Vec::new() };
        let is_script = frame.name == "<module>"
            && Path::new(file).parent().is_some_and(|folder| folder.ends_with("bin"));
        let is_new = (is_script || OwnPackages::default().learn(frame))
            && self.0.len() < MOST_ENTRY_POINTS
            && self.0.insert(file.clone());
        is_new.then(|| installed_with(Path::new(file))).flatten().unwrap_or_default()
    }
}

fn installed_with(file: &Path) -> Option<Vec<String>> {
    let is_site = |at: &&Path| at.ends_with("site-packages") || at.ends_with("dist-packages");
    // A record's paths are relative to the folder of packages, which is `PREFIX/lib/python3.N/*`.
    let (sites, listed) = match file.ancestors().find(is_site) {
        Some(site) => (vec![site.to_owned()], file.strip_prefix(site).ok()?.to_owned()),
        None => {
            let versions = entries(&file.parent()?.with_file_name("lib"));
            let sites = versions
                .flat_map(|at| ["site", "dist"].map(|kind| at.join(format!("{kind}-packages"))));
            (sites.collect(), Path::new("../../../bin").join(file.file_name()?))
        }
    };
    sites.iter().flat_map(|site| entries(site)).find_map(|folder| {
        let path = folder.join("RECORD");
        path.metadata().ok().filter(|it| it.is_file() && it.len() <= MOST_RECORD_BYTES)?;
        let record = std::fs::read_to_string(path).ok()?;
        let files = record.lines().filter_map(|line| line.split(',').next());
        files.clone().find(|&one| Path::new(one) == listed)?;
        let modules = files.filter(|one| one.ends_with(".py") && !one.starts_with(['.', '/']));
        let packages = BTreeSet::from_iter(modules.filter_map(|one| one.split('/').next()));
        Some(packages.into_iter().take(MOST_OWN_PACKAGES).map(String::from).collect())
    })
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}
