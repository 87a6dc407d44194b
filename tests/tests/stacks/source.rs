//! The lines of the source, and which files may be quoted.

use std::time::{Duration, SystemTime};

use phasetop_tests::{Ran, Sandbox, Terminal, named, phasetop_binary};

use crate::viewer::sampling;

/// The loop is on line 4, in a function that is inlined into `work`.
const PROGRAM: &str = r#"#include <time.h>
static volatile unsigned sum;
static inline __attribute__((always_inline)) void spin(void) {
    for (int step = 0; step < 1000000; step++) sum += step; /* <b>hot</b> */
}
__attribute__((noinline)) void work(void) {
    spin();
}
int main(void) {
    while (clock() < CLOCKS_PER_SEC / 2) work();
}
"#;

/// Compiles the text as `hot.c`, and records a run of it as `run.ptop`.
fn record(sandbox: &Sandbox, program: &str, after_compiling: impl FnOnce()) {
    std::fs::write(sandbox.path().join("hot.c"), program).unwrap();
    compile_and_record(sandbox, &["cc", "hot.c"], after_compiling);
}

fn compile_and_record(sandbox: &Sandbox, compiler: &[&str], after_compiling: impl FnOnce()) {
    let mut command = sandbox.command(compiler[0]);
    Ran::of(command.args(&compiler[1..]).args(["-O", "-g", "-o", "hot"])).expect_status(0);
    after_compiling();
    let arguments = [&["record", "-o", "run.ptop"][..], &sampling(), &["--", "./hot"]];
    sandbox.phasetop(&arguments.concat()).expect_status(0);
}

/// The text report, with its lines unwrapped, then Markdown and the page.
fn outputs(sandbox: &Sandbox) -> [String; 3] {
    [&["report"][..], &["report", "--markdown"], &["export", "--format", "html"]].map(|command| {
        let output = sandbox.phasetop(&[command, &["run.ptop"]].concat()).expect_status(0).stdout;
        output.replace("\n    ", " ")
    })
}

fn assert_listed_but_not_quoted(sandbox: &Sandbox, line: &str, why: &str) {
    for output in outputs(sandbox) {
        assert!(output.contains(line) && output.contains(why), "{why}: {output}");
        assert!(!output.contains("1000000;") && !output.contains("hunter2"), "{output}");
    }
}

#[test]
fn the_hot_loop_is_quoted_only_while_its_file_is_as_it_was() {
    let sandbox = Sandbox::default();
    record(&sandbox, PROGRAM, || ());
    let json = sandbox.phasetop(&["report", "--json", "run.ptop"]).expect_status(0).json();
    let hottest = &named(&json["symbols"], "work")["lines"][0];
    assert!(
        hottest["line"] == 4 && hottest["file"].as_str().unwrap().ends_with("/hot.c"),
        "{json}"
    );
    let [text, markdown, page] = outputs(&sandbox);
    let finding = text.lines().find(|line| line.contains("of the sampled CPU time is in `work`"));
    assert!(finding.is_some_and(|finding| finding.contains("hot.c:4)")), "{text}");
    assert!(text.contains("step < 1000000;") && markdown.contains("step < 1000000;"), "{text}");
    assert!(page.contains("&lt;b&gt;hot") && !page.contains("<b>hot"));

    let mut command = sandbox.command(phasetop_binary());
    let mut terminal = Terminal::open(command.arg("run.ptop"), 100, 24);
    terminal.wait_for(&["Hottest code", "work"]);
    terminal.press("\r");
    let screen = terminal.wait_for(&["Source of work", "static volatile"]);
    assert!(screen.lines().any(|line| line.contains('▶') && line.contains("for (int")), "{screen}");
    terminal.press("q");
    terminal.wait_for_exit();

    let path = sandbox.path().join("hot.c");
    std::fs::write(&path, PROGRAM.replace("hot", "hunter2")).unwrap();
    assert_listed_but_not_quoted(&sandbox, "hot.c:4", "is newer than the program");
    // As when a recording names a file that its maker never saw.
    let file = std::fs::File::options().write(true).open(&path).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_listed_but_not_quoted(&sandbox, "hot.c:4", "not known to be the file");
    std::fs::remove_file(&path).unwrap();
    assert_listed_but_not_quoted(&sandbox, "hot.c:4", "is missing");
}

#[test]
fn a_file_that_was_edited_after_the_build_is_not_quoted() {
    let sandbox = Sandbox::default();
    record(&sandbox, PROGRAM, || {
        let file = std::fs::File::options().write(true).open(sandbox.path().join("hot.c"));
        file.unwrap().set_modified(SystemTime::now() + Duration::from_secs(1)).unwrap();
    });
    assert_listed_but_not_quoted(&sandbox, "hot.c:4", "is newer than the program");
}

#[test]
fn debug_information_cannot_have_another_file_quoted() {
    let sandbox = Sandbox::default();
    let path = |name| sandbox.path().join(name);
    std::fs::write(path("secret.txt"), "hunter2 spin work\n".repeat(20)).unwrap();
    std::fs::write(path("other.c"), "char *password = \"hunter2\";\n".repeat(20)).unwrap();
    std::fs::write(path("short.c"), "\n\n\nint main() { hunter2(); }\n").unwrap();
    std::fs::write(path("long.c"), "int main() { hunter2(); }\n".repeat(20)).unwrap();
    std::fs::write(path("late.c"), "hunter2();\n".repeat(20) + "spin work main").unwrap();
    std::os::unix::fs::symlink("secret.txt", path("link.c")).unwrap();
    Ran::of(sandbox.command("mkfifo").arg("pipe.c")).expect_status(0);
    for name in ["secret.txt", "other.c", "short.c", "long.c", "late.c", "link.c", "pipe.c"] {
        record(&sandbox, &format!("#line 1 \"{name}\"\n{PROGRAM}"), || ());
        assert_listed_but_not_quoted(&sandbox, &format!("{name}:4"), "does not look like a source");
    }
}

#[test]
fn a_file_outside_the_folders_of_its_unit_is_not_quoted() {
    let (sandbox, elsewhere) = (Sandbox::default(), Sandbox::default());
    let foreign = elsewhere.path().join("other.c");
    std::fs::write(&foreign, "hunter2 spin work main\n".repeat(20)).unwrap();
    record(&sandbox, &format!("#line 1 {foreign:?}\n{PROGRAM}"), || ());
    assert_listed_but_not_quoted(&sandbox, "other.c:4", "not known to be the file");

    // A build in a folder of its own has its sources elsewhere.
    std::fs::write(&foreign, PROGRAM).unwrap();
    for flag in ["-fno-lto", "-flto"] {
        compile_and_record(&sandbox, &["cc", flag, foreign.to_str().unwrap()], || ());
        assert!(outputs(&sandbox)[0].contains("step < 1000000;"), "{flag}");
    }
}

#[test]
fn a_file_is_quoted_only_if_it_has_the_md5_that_the_compiler_gave() {
    let sandbox = Sandbox::default();
    let path = sandbox.path().join("hot.c");
    std::fs::write(&path, PROGRAM).unwrap();
    // GCC gives none by itself, but its assembler takes one.
    let script = r#"cc -O -gdwarf-5 -S hot.c && sum=$(md5sum hot.c | cut -c-32) &&
        sed -i -E "/md5/! s/\.file\s+[0-9].*/& md5 0x$sum/" hot.s"#;
    Ran::of(sandbox.command("sh").args(["-c", script])).expect_status(0);
    let other = PROGRAM.replace("hot", "hunter2");
    for (text, wanted) in [(PROGRAM, "step < 1000000;"), (&other, "not known to be the file")] {
        compile_and_record(&sandbox, &["cc", "-gdwarf-5", "hot.s"], || {
            std::fs::write(&path, text).unwrap();
            let file = std::fs::File::options().write(true).open(&path).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        });
        let [report, ..] = outputs(&sandbox);
        assert!(report.contains(wanted) && !report.contains("hunter2"), "{report}");
    }
}

#[test]
#[ignore = "needs the right to make a mount namespace"]
fn a_debug_file_is_found_in_the_mount_namespace_of_the_program() {
    let sandbox = Sandbox::default();
    std::fs::write(sandbox.path().join("hot.c"), PROGRAM).unwrap();
    let script = "mkdir inside && mount -t tmpfs none inside && cd inside && cc -O2 -g ../hot.c -o hot \
                  && objcopy --only-keep-debug hot hot.debug \
                  && objcopy --strip-all --add-gnu-debuglink=hot.debug hot && ./hot";
    let command = ["--", "unshare", "-m", "sh", "-c", script];
    let arguments = [&["report", "--json"][..], &sampling(), &command].concat();
    let json = sandbox.phasetop(&arguments).expect_status(0).json();
    assert_eq!(named(&json["symbols"], "work")["lines"][0]["line"], 4);
}
