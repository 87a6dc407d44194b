//! The links through which phasetop's executable is called in place of cargo and of rustc.
//!
//! The executable learns its role from the name of the link's folder, which leaves the link free
//! to have the name of the program that it replaces.
//!
//! ```text
//! RUN/journal
//! RUN/link-*/phasetop-cargo/cargo     with RUN/link-*/settings.json beside that folder
//! RUN/link-*/phasetop-rustc/sccache
//! ```

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use serde::{Deserialize, Serialize};

const SETTINGS_FILE: &str = "settings.json";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LinkRole {
    Cargo,
    RustcWrapper,
}

impl LinkRole {
    fn folder_name(self) -> &'static str {
        match self {
            Self::Cargo => "phasetop-cargo",
            Self::RustcWrapper => "phasetop-rustc",
        }
    }

    /// The role of the links in `folder`, if it is one of ours.
    pub fn of_folder(folder: &Path) -> Option<Self> {
        [Self::Cargo, Self::RustcWrapper].into_iter().find(|it| folder.ends_with(it.folder_name()))
    }
}

/// What is added to each call of rustc.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Instruments {
    pub times_passes: bool,
    /// The library that loads the plugin for LLVM.
    pub llvm_loader: Option<PathBuf>,
}

impl Instruments {
    /// The flag that messages name.
    pub(super) fn flag(&self) -> &'static str {
        if self.llvm_loader.is_some() { "--llvm" } else { "--passes" }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct LinkSettings {
    pub instruments: Instruments,
    /// The program that would have been called without phasetop. Without one, the link stands for
    /// the cargo that is next in `PATH`, or for no wrapper.
    pub replaced: Option<PathBuf>,
    /// The variables that phasetop has set, each with the value that it had before.
    pub replaced_variables: Vec<(String, Option<OsString>)>,
}

pub struct WrapperLink {
    pub role: LinkRole,
    pub settings: LinkSettings,
    /// The run's private folder.
    pub run_folder: PathBuf,
}

impl WrapperLink {
    /// Makes the link, and gives its path.
    pub fn create(&self) -> io::Result<PathBuf> {
        let own = tempfile::Builder::new().prefix("link-").tempdir_in(&self.run_folder)?.keep();
        fs::write(own.join(SETTINGS_FILE), serde_json::to_vec(&self.settings)?)?;
        let folder = std::path::absolute(own.join(self.role.folder_name()))?;
        fs::create_dir(&folder)?;
        // Build scripts are shown the wrapper's path, and the `cc` crate uses it for C too if it
        // has a name such as `sccache`.
        let mut name: OsString = match (self.role, self.settings.replaced.as_deref()) {
            (LinkRole::Cargo, _) => "cargo".into(),
            (_, replaced) => replaced
                .and_then(Path::file_stem)
                .unwrap_or(self.role.folder_name().as_ref())
                .into(),
        };
        name.push(env::consts::EXE_SUFFIX);
        let link = folder.join(name);
        #[cfg(unix)]
        std::os::unix::fs::symlink(env::current_exe()?, &link)?;
        #[cfg(not(unix))]
        fs::copy(env::current_exe()?, &link)?;
        Ok(link)
    }

    /// The link in `folder`, if it has one.
    pub fn in_folder(folder: &Path) -> Option<Self> {
        let (role, own) = (LinkRole::of_folder(folder)?, folder.parent()?);
        let settings = serde_json::from_slice(&fs::read(own.join(SETTINGS_FILE)).ok()?).ok()?;
        Some(Self { role, settings, run_folder: own.parent()?.into() })
    }

    /// The link by which this process was started as `program`, if it was by one.
    pub fn named(program: &Path) -> Option<Self> {
        match program.parent()? {
            folder if folder != Path::new("") => Self::in_folder(folder),
            _ if program.file_stem()? == "cargo" => {
                env::split_paths(&env::var_os("PATH")?).find_map(|folder| Self::in_folder(&folder))
            }
            _ => None,
        }
    }
}
