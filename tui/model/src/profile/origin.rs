//! Tells the program's own code from that of its language's runtime and of its dependencies.
//!
//! It is a guess from names and paths. So it decides only what is shown first, and JSON and folded
//! stacks have every frame whatever it says.

use phasetop_ledger::sampling::CodeFrame;

/// Where compilers and package managers keep headers, standard libraries and copies of other code.
const LIBRARY_FOLDERS: [&str; 10] = [
    "/rust/deps/",
    "/rustlib/src/",
    "/usr/include/",
    "/usr/local/include/",
    "/include/c++/",
    "/usr/lib/gcc/",
    "/include/python3",
    "/lib/python3",
    "/lib64/python3",
    "<frozen ",
];
/// Where the sources of the extensions in Python's standard library were when they were compiled.
const CPYTHON_FOLDERS: [&str; 2] = ["/Modules/", "/Include/"];
/// Folders that hold packages, each with the number of folders between it and a package.
const PACKAGE_FOLDERS: [(&str, usize); 6] = [
    ("/registry/src/", 1),
    ("/git/checkouts/", 0),
    ("/site-packages/", 0),
    ("/dist-packages/", 0),
    ("/vendor/", 0),
    ("/third_party/", 0),
];
const RUNTIME_MODULES: [&str; 15] = [
    "libc.so",
    "libm.so",
    "libpthread.so",
    "libstdc++.so",
    "libc++",
    "libgcc_s.so",
    "libgomp.so",
    "libomp.so",
    "libtbb",
    "libphasetop",
    "libpython3",
    "python3",
    "ld-linux",
    "ld-musl",
    "[vdso]",
];
/// Where the folder of its source is not known, these starts of names are all there is to go by.
const RUNTIME_NAMES: [&str; 10] = [
    "std::",
    "core::",
    "alloc::",
    "hashbrown::",
    "rayon::",
    "rayon_core::",
    "crossbeam",
    "tokio::",
    "__rust",
    "__gnu_cxx::",
];
/// No more packages than this count as the program's own, since each makes us look at all frames.
pub const MOST_OWN_PACKAGES: usize = 16;

/// Whether it stands for something other than code, as `(kernel)` does.
pub fn is_mark(frame: &CodeFrame) -> bool {
    frame.module.is_empty() && frame.file.is_none()
}

/// The part of a dependency's path that starts with its package, such as `rayon-1.10.0/src/lib.rs`.
pub fn path_in_packages(file: &str) -> Option<&str> {
    PACKAGE_FOLDERS.iter().find_map(|&(folder, between)| {
        file.rsplit_once(folder)?.1.splitn(between + 1, '/').nth(between)
    })
}

/// The folder or the single file that is the frame's package, if it is in one.
pub fn package(frame: &CodeFrame) -> Option<&str> {
    path_in_packages(frame.file.as_deref()?)?.split('/').next()
}

/// Whether the frame is of a language's standard library or runtime, or of the probe.
pub fn is_runtime(frame: &CodeFrame) -> bool {
    // The first path in the name, so that `<T as core::Eq>::eq` is known by its trait.
    let mut words = frame.name.split(['<', ' ', '&', '[']);
    let name = words.find(|word| word.contains("::")).unwrap_or(&frame.name);
    let is_extension = frame.module.contains(".cpython-") || frame.module.contains(".abi3.");
    let is_in_library = |file: &str| {
        // The compiler's own crates are under `/rustc/` too, and are the program if it is rustc.
        (file.starts_with("/rustc/") && file.contains("/library/"))
            || LIBRARY_FOLDERS.iter().any(|folder| file.contains(folder))
            || (is_extension && CPYTHON_FOLDERS.iter().any(|folder| file.contains(folder)))
    };
    name == "_start"
        || ["phasetop_probe::", "phasetop_ledger::"].iter().any(|start| name.starts_with(start))
        || RUNTIME_MODULES.iter().any(|start| frame.module.starts_with(start))
        || match frame.file.as_deref().filter(|file| file.contains(['/', '<'])) {
            Some(file) => is_in_library(file) && package(frame).is_none(),
            // An extension of Python that has no debug information is taken for a dependency.
            None if is_extension => true,
            None => RUNTIME_NAMES.iter().any(|start| name.starts_with(start)),
        }
}

/// The packages that are the program itself. A program that was installed with cargo or pip has its
/// sources among those of its dependencies, and is known by its function `main` or its `__main__.py`.
#[derive(Clone, Debug, Default)]
pub struct OwnPackages(Vec<String>);

impl OwnPackages {
    /// Says whether the frame has shown one more package to be the program's.
    pub fn learn(&mut self, frame: &CodeFrame) -> bool {
        let is_main = frame.name == "main"
            || frame.name.split_once("::").is_some_and(|(_, rest)| rest == "main")
            || frame.file.as_ref().is_some_and(|file| file.ends_with("/__main__.py"));
        is_main && package(frame).is_some_and(|package| self.add(package))
    }

    /// Says whether the package is new.
    pub(super) fn add(&mut self, package: &str) -> bool {
        let is_new = self.0.len() < MOST_OWN_PACKAGES && !self.0.iter().any(|own| own == package);
        self.0.extend(is_new.then(|| package.into()));
        is_new
    }

    pub(super) fn names(&self) -> &[String] {
        &self.0
    }

    pub fn is_own(&self, frame: &CodeFrame) -> bool {
        !is_mark(frame)
            && !is_runtime(frame)
            && package(frame).is_none_or(|package| self.0.iter().any(|own| own == package))
    }
}
