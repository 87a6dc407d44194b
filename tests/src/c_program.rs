//! Builds the programs in `examples/c` with the system's compilers.

use crate::sandbox::{Ran, Sandbox, phasetop_binary};

const HERE: &str = env!("CARGO_MANIFEST_DIR");

/// Where cargo has put the C libraries, as a dependency of the running test.
fn libraries() -> String {
    // That build may write them again, so it goes first.
    phasetop_binary();
    std::env::current_exe().unwrap().parent().unwrap().to_str().unwrap().into()
}

/// How a program gets the probe.
#[derive(Clone, Copy)]
pub enum Linking {
    Static,
    Shared,
    /// It is compiled with `PHASETOP_DISABLED`, or does not use the probe.
    None,
}

impl Sandbox {
    /// Builds `output` in this folder, from a file in `examples/c`. It is a plugin if it ends in `.so`.
    pub fn compile(&self, source: &str, linking: Linking, output: &str) {
        let (compiler, standard) =
            if source.ends_with(".c") { ("cc", "-std=c99") } else { ("c++", "-std=c++11") };
        let mut command = self.command(compiler);
        command.args([
            standard,
            "-Wall",
            "-Wextra",
            "-Werror",
            "-pedantic",
            "-pthread",
            "-o",
            output,
        ]);
        command
            .arg(format!("-I{HERE}/../probe/c/include"))
            .arg(format!("{HERE}/examples/c/{source}"));
        if output.ends_with(".so") {
            command.args(["-shared", "-fPIC"]);
        }
        let folder = libraries();
        match linking {
            Linking::Static => command.arg(format!("{folder}/libphasetop_c.a")).arg("-lm"),
            Linking::Shared => {
                command.args(["-L", &folder, "-lphasetop_c", &format!("-Wl,-rpath,{folder}")])
            }
            Linking::None => command.arg("-DPHASETOP_DISABLED"),
        };
        Ran::of(command.arg("-ldl")).expect_status(0);
    }
}
