//! The `phasetop` command. Under `phasetop cargo`, it is also cargo's wrapper for rustc and rustdoc.

fn main() -> std::process::ExitCode {
    phasetop::run_as_wrapper().unwrap_or_else(phasetop::main)
}
