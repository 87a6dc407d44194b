//! The `phasetop` command. Under another name, it is cargo's `RUSTC_WRAPPER`.

mod wrapper;

fn main() -> std::process::ExitCode {
    wrapper::run_if_called().unwrap_or_else(phasetop::main)
}
