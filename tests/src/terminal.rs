//! A program on a pseudo-terminal, and the screen that a user would see.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Mutex};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use crate::wait::wait_for;

pub struct Terminal {
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    emulator: Arc<Mutex<vt100::Parser>>,
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

impl Terminal {
    /// Runs a command, with its arguments, variables and directory, in a colour terminal.
    pub fn open(command: &Command, columns: u16, rows: u16) -> Self {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env("TERM", "xterm-256color");
        builder.env("LC_ALL", "C.UTF-8");
        builder.env_remove("NO_COLOR");
        for (key, value) in command.get_envs() {
            match value {
                Some(value) => builder.env(key, value),
                None => builder.env_remove(key),
            }
        }
        command.get_current_dir().into_iter().for_each(|folder| builder.cwd(folder));

        let pair = portable_pty::native_pty_system().openpty(size(columns, rows)).unwrap();
        let child = pair.slave.spawn_command(builder).unwrap();
        let emulator = Arc::new(Mutex::new(vt100::Parser::new(rows, columns, 0)));
        let (mut output, shared) = (pair.master.try_clone_reader().unwrap(), Arc::clone(&emulator));
        std::thread::spawn(move || {
            let mut bytes = [0; 8192];
            while let Ok(len @ 1..) = output.read(&mut bytes) {
                shared.lock().unwrap().process(&bytes[..len]);
            }
        });
        Self { keyboard: pair.master.take_writer().unwrap(), master: pair.master, child, emulator }
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.emulator.lock().unwrap().screen_mut().set_size(rows, columns);
        self.master.resize(size(columns, rows)).unwrap();
    }

    pub fn screen(&self) -> vt100::Screen {
        self.emulator.lock().unwrap().screen().clone()
    }

    /// Waits until the screen's text satisfies `is_wanted`, and gives it.
    #[track_caller]
    pub fn wait_until(&self, is_wanted: impl Fn(&str) -> bool) -> String {
        wait_for(|| {
            let text = self.screen().rows(0, u16::MAX).collect::<Vec<_>>().join("\n");
            if is_wanted(&text) { Ok(text) } else { Err(text) }
        })
    }

    /// Waits until the screen shows all of these at once.
    #[track_caller]
    pub fn wait_for(&self, texts: &[&str]) -> String {
        self.wait_until(|screen| texts.iter().all(|text| screen.contains(text)))
    }

    /// Waits until the terminal's modes are those that a shell expects.
    #[track_caller]
    pub fn wait_until_restored(&self) {
        wait_for(|| {
            let screen = self.screen();
            let has_mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
            let modes = format!("{:?}", self.master.get_termios().unwrap().local_flags);
            let is_cooked = modes.contains("ICANON") && modes.contains("ECHO |");
            let is_restored =
                !screen.alternate_screen() && !screen.hide_cursor() && !has_mouse && is_cooked;
            is_restored.then_some(()).ok_or_else(|| format!("{modes}\n{}", screen.contents()))
        });
    }

    /// Waits for the program's end, and gives its exit status.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> u32 {
        wait_for(|| self.child.try_wait().unwrap().ok_or_else(|| self.screen().contents()))
            .exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = self.child.kill();
        }
    }
}
