//! Warns of programs that hand their work to a daemon, which is not in the build's tree.

use super::naming::{Tool, program_name};

const CLIENTS: [&str; 14] = [
    "sccache",
    "distcc",
    "icecc",
    "rewrapper",
    "bazel",
    "bazelisk",
    "buck2",
    "gradle",
    "gradlew",
    "mvnd",
    "docker",
    "dotnet",
    "nix",
    "nix-build",
];

#[derive(Default)]
pub struct DaemonClients {
    seen: Vec<&'static str>,
}

impl DaemonClients {
    /// Gives a warning the first time that a command line is that of each client.
    pub fn note(&mut self, words: &[String]) -> Option<String> {
        // A script's name comes after its shell's.
        let program =
            if Tool::of(words.first()?) == Tool::Shell { words.get(1)? } else { &words[0] };
        let client = CLIENTS.into_iter().find(|&client| client == program_name(program))?;
        if self.seen.contains(&client) {
            return None;
        }
        self.seen.push(client);
        Some(format!(
            "{client} hands work to a daemon or a server, which is out of sight unless this build \
             started it: the CPU time and memory of that work may be missing"
        ))
    }
}
