//! Runs a case in a process of its own, since a process has one run, and reads its figures.

use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixListener;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

/// Who is at the other end of the probe's stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Viewer {
    None,
    /// It reads every byte and discards it.
    Reading,
    /// It is connected and reads nothing, as if stopped by `SIGSTOP`.
    Stalled,
}

/// It is killed when dropped.
pub struct Case {
    child: Child,
    /// The process's working directory, and its folder for sockets.
    pub folder: TempDir,
    _listener: UnixListener,
}

impl Case {
    pub fn start(command: &mut Command, viewer: Viewer) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let address = folder.path().join("viewer");
        let listener = UnixListener::bind(&address).unwrap();
        if viewer != Viewer::None {
            command.env("PHASETOP_VIEWER", address);
        }
        if viewer == Viewer::Reading {
            let listener = listener.try_clone().unwrap();
            std::thread::spawn(move || {
                std::io::copy(&mut listener.accept()?.0, &mut std::io::sink())
            });
        }
        command.env("PHASETOP_DIR", folder.path()).current_dir(&folder);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { child, folder, _listener: listener }
    }

    /// Runs this executable again, as `--case NAME`.
    pub fn of_self(name: &str, viewer: Viewer) -> Self {
        Self::start(Command::new(std::env::current_exe().unwrap()).args(["--case", name]), viewer)
    }

    /// The first figures that the process passed to [`answer`].
    pub fn figures<const N: usize>(&mut self) -> [f64; N] {
        let line = BufReader::new(self.child.stdout.as_mut().unwrap()).lines().next();
        let line = line.expect("the case ended without an answer").unwrap();
        let figures: Vec<f64> = line.split(' ').map(|figure| figure.parse().unwrap()).collect();
        figures[..N].try_into().unwrap()
    }
}

impl Drop for Case {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The case that this process is to run, if [`Case::of_self`] started it.
pub fn own_case() -> Option<String> {
    std::env::args().skip_while(|argument| argument != "--case").nth(1)
}

/// Whether the command line names no case, or a part of this one's name.
pub fn is_chosen(name: &str) -> bool {
    let mut words = std::env::args().skip(1).filter(|word| !word.starts_with('-')).peekable();
    words.peek().is_none() || words.any(|word| name.contains(&word))
}

/// Hands figures to the parent, and stays alive until it is done with them.
pub fn answer(figures: &[f64]) {
    println!("{}", figures.iter().map(f64::to_string).collect::<Vec<_>>().join(" "));
    let _ = std::io::stdin().read_line(&mut String::new());
}
