//! The `phasetop` command. Under `--passes` and `--llvm`, it also stands in for cargo and wraps rustc.

fn main() -> std::process::ExitCode {
    phasetop::run_as_wrapper().unwrap_or_else(phasetop::main)
}
