//! Announces its files with `expect`, and runs them in the way that its argument names. After 4 of
//! the 10 it prints `ready` and waits for a line, and then it runs more than it has announced.

use std::time::Duration;

use phasetop_probe::{self as probe, FutureExt};

fn main() {
    let _probe = probe::init();
    let way = std::env::args().nth(1).unwrap_or_default();
    if way == "child" {
        return check_file(0);
    }
    drop(probe::function("unannounced"));
    let _whole = probe::function("crate");
    probe::expect(7_usize);
    probe::expect(3);
    let context = probe::context();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    for file in 0..12 {
        if file == 4 {
            println!("ready");
            std::io::stdin().read_line(&mut String::new()).unwrap();
        }
        match &*way {
            "inline" => check_file(file),
            "thread" => std::thread::scope(|scope| _ = scope.spawn(|| check_file(file))),
            "context" => std::thread::scope(|scope| {
                scope.spawn(|| context.in_scope(|| check_file(file)));
            }),
            "future" => runtime.block_on(check_file_later().in_function("file")),
            "process" => {
                let mut child = std::process::Command::new(std::env::current_exe().unwrap());
                assert!(child.arg("child").status().unwrap().success());
            }
            other => panic!("no way is named {other}"),
        }
    }
}

fn check_file(file: u32) {
    let _file = probe::function!("file{file}");
    for item in 0..3 {
        let _item = probe::function!("file{file}::item{item}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

async fn check_file_later() {
    for _ in 0..3 {
        drop(probe::function("item"));
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}
