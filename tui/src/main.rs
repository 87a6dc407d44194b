//! The `phasetop` command.

fn main() -> std::process::ExitCode {
    phasetop::main()
}
