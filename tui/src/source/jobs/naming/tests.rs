use std::path::Path;

use super::{Description, Namer, Purpose, command_line, given_slots, simple_commands};

fn words(line: &str) -> Vec<String> {
    simple_commands(line).remove(0).words
}

fn describe(line: &str, shows_words: bool) -> Description {
    let namer = Namer { base: Some("/home/me/app".into()), shows_words };
    namer.describe(&words(line), Some(Path::new("/home/me/app")))
}

#[test]
#[cfg(unix)]
fn jobs_are_named_after_what_they_make_or_read() {
    for (line, name) in [
        ("gcc -O2 -include config.h -MT x.o -c -o x.o src/x.c", "src/x.c"),
        ("/usr/bin/x86_64-linux-gnu-g++-12 -c /home/me/lib/y.cpp", "../lib/y.cpp"),
        ("clang-17 -c './my file.c'", "my file.c"),
        ("cc -o app x.o y.o -lm", "app"),
        ("cc main.c -o bin/app", "bin/app"),
        ("ld.lld -o libz.so a.o", "libz.so"),
        ("llvm-ar-14 rcs liblua.a a.o", "liblua.a"),
        ("ranlib liblua.a", "ranlib liblua.a"),
        ("env A=1 nice -n 5 ccache gcc -c x.c", "x.c"),
        ("/bin/bash ../libtool --tag=CC --mode=compile gcc -c -o z.lo z.c", "z.c"),
        ("sccache rustc --crate-name serde src/lib.rs", "serde"),
        (
            "/usr/lib/go/pkg/tool/linux_amd64/compile -o /tmp/b1/_pkg_.a -p net/http a.go",
            "net/http",
        ),
        ("/usr/lib/go/pkg/tool/linux_amd64/link -o /tmp/b1/exe/a.out x.a", "a.out (link)"),
        ("javac -d out src/A.java src/B.java", "2 files from src/A.java"),
        ("cmake -E cmake_link_script CMakeFiles/lua.dir/link.txt", "lua (link)"),
        ("python3.11 -u tools/gen.py -o table.c", "gen.py table.c"),
        ("python3 -c 'import time; time.sleep(1)'", "python3"),
        ("/bin/sh ./configure --prefix=/usr", "configure"),
        ("sh -c 'cd sub && echo CC && gcc -c util.c 2>&1 >/dev/null && mv a.d b.d'", "sub/util.c"),
        ("bash -e -o pipefail -c 'sleep 1; touch stamp'", "stamp"),
        ("sh -c './gen < in.txt > out.c 2> log'", "out.c"),
        ("sh -c 'while [ $i -lt 9 ]; do i=1; done'", "sh"),
        ("protoc --cpp_out=. api.proto", "protoc api.proto"),
        ("sleep 0.5", "sleep 0.5"),
        ("/bin/true", "true"),
    ] {
        assert_eq!(describe(line, true).name, name, "{line}");
    }
}

#[test]
fn a_shell_that_runs_a_build_is_no_job() {
    for (line, purpose) in [
        ("sh -c 'for d in a b; do (cd $d && make all) || exit 1; done'", Purpose::StartsJobs),
        ("sh -c 'gcc -c a.c; gcc -c b.c'", Purpose::StartsJobs),
        ("time cmake --build out", Purpose::StartsJobs),
        ("sh -c 'echo make; gcc -c a.c'", Purpose::Compiles),
        ("cmake -E touch x", Purpose::Other),
    ] {
        assert_eq!(describe(line, true).purpose, purpose, "{line}");
    }
}

#[test]
fn a_name_holds_no_setting_and_if_asked_no_word_either() {
    for line in [
        "curl -u me:hunter2 https://me:hunter2@example.com/a.zip",
        "deploy --token hunter2",
        "sh -c 'KEY=hunter2 deploy --key=hunter2'",
        "perl -e hunter2",
    ] {
        assert!(!describe(line, true).name.contains("hunter2"), "{line}");
    }
    assert_eq!(describe("login hunter2", false).name, "login");
}

#[test]
fn a_command_line_reads_back_and_a_huge_one_is_cut() {
    let original = ["sh", "-c", "echo 'a b' \"$x\"", ""].map(String::from);
    assert_eq!(words(&command_line(&original)), original);
    let line = command_line(&["cc".into(), "語".repeat(400_000)]);
    assert!(line.len() < 17_000 && line.starts_with("cc 語") && line.ends_with('…'));
}

#[test]
fn the_number_of_slots_is_read_in_each_spelling() {
    let lines = ["make -j8", "ninja -j 8 all", "cargo b --jobs=8", "xargs -P8 cc", "make -j all"];
    let eight = Some(8);
    assert_eq!(lines.map(|line| given_slots(&words(line))), [eight, eight, eight, eight, None]);
}
