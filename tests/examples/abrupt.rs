//! A program that leaves without ending its probe's run, once it has read a line. The argument
//! says how, `_exit` or `exec`, and names its phase. With `hang-up` it connects to its viewer
//! and leaves before there is any probe.

use phasetop_probe as probe;

fn main() {
    #[cfg(unix)]
    if std::env::args().any(|word| word == "hang-up") {
        let viewer = std::env::var_os("PHASETOP_VIEWER").unwrap();
        return drop(std::os::unix::net::UnixStream::connect(viewer).unwrap());
    }
    let _probe = probe::init();
    let Some(how) = std::env::args().nth(1) else { return };
    drop(probe::phase_named(&how));
    std::io::stdin().read_line(&mut String::new()).unwrap();
    #[cfg(unix)]
    if how == "exec" {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        panic!("{}", std::os::unix::process::CommandExt::exec(&mut again));
    }
    // SAFETY: the call takes no pointer, and ends the process.
    #[allow(unsafe_code)]
    unsafe {
        libc::_exit(0)
    }
}
