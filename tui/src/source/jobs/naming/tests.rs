use std::path::PathBuf;
use std::sync::LazyLock;

use tempfile::TempDir;

use super::{
    Description, Folder, JobNamer, JobRole, command_line, given_slots, programs_of, simple_commands,
};

/// The folder that commands run in, with the few files that exist.
fn folder() -> PathBuf {
    static ROOT: LazyLock<TempDir> = LazyLock::new(|| {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("app")).unwrap();
        for file in ["liblua.a", "api.proto", "deploy"] {
            std::fs::write(root.path().join("app").join(file), "").unwrap();
        }
        root
    });
    ROOT.path().join("app")
}

fn words(line: &str) -> Vec<String> {
    simple_commands(line).remove(0).words
}

fn describe(line: &str, keeps_arguments: bool) -> Description {
    let namer = JobNamer { base: Some(folder()), keeps_arguments };
    namer.describe(&words(line), Some(&folder()))
}

#[test]
#[cfg(unix)]
fn jobs_are_named_after_what_they_make_or_read() {
    for (line, name) in [
        ("gcc -O2 -include config.h -MT x.o -c -o x.o src/x.c", "src/x.c"),
        ("/usr/bin/x86_64-linux-gnu-g++-12 -c ../app/../lib/y.cpp", "../lib/y.cpp"),
        ("clang-17 -c './my file.c'", "my file.c"),
        ("mycc -c -o big.o big.c -cc1", "big.o"),
        ("as -c /tmp/mycc-Ab3xQz -o big.o", "as big.o"),
        ("as -o start.o start.s", "start.s"),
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
        ("sh -c 'for d in a b; do (cd $d && make all) || exit 1; done'", JobRole::StartsJobs),
        ("sh -c 'gcc -c a.c; gcc -c b.c'", JobRole::StartsJobs),
        ("time cmake --build out", JobRole::StartsJobs),
        ("sh -c 'echo make; gcc -c a.c'", JobRole::Compiles),
        ("cmake -E touch x", JobRole::Other),
    ] {
        assert_eq!(describe(line, true).purpose, purpose, "{line}");
    }
}

#[test]
#[cfg(unix)]
fn names_and_redacted_lines_hold_only_programs_files_and_targets() {
    for (line, name, redacted) in [
        ("./deploy --password x.y", "deploy", "./deploy …"),
        ("./deploy admin pw api.proto", "deploy api.proto", "./deploy … api.proto"),
        ("./deploy -o acme db.example.com 10.0.0.1", "deploy", "./deploy …"),
        ("./install pw", "install", "./install …"),
        ("cc -D KEY=pw.c -DB=pw -c a.c -o a.o", "a.c", "cc … a.c … a.o"),
        ("exec -a pw env -u pw A=pw sh", "sh", "exec … env … sh"),
        ("rustc --crate-name app --cfg pw lib.rs", "app", "rustc … app … lib.rs"),
        ("perl -ne pw", "perl", "perl …"),
        ("python3 -W pw - pw", "python3", "python3 …"),
        ("python3 -m pytest -k pw", "pytest", "python3 … pytest …"),
        ("sh -s pw", "sh", "sh …"),
        ("sh -c 'case $1 in pw) true;; pw2) :;; esac'", "sh", "sh -c 'case …; true; …; :'"),
        ("sh -c './deploy <<END\npw\nEND'", "deploy", "sh -c ./deploy"),
        ("sh -c 'K=pw ./deploy pw | cat > out'", "out", "sh -c '… ./deploy … | cat > out'"),
        ("make -j8 check -C pw --eval pw K=pw all", "make", "make … check … all"),
    ] {
        assert_eq!(describe(line, false).name, name, "{line}");
        assert_eq!(super::redacted_script(line, Folder(Some(&folder()))), redacted, "{line}");
    }
}

#[test]
fn a_title_is_believed_only_if_it_names_a_program() {
    let program = |title| Folder(None).running_program(title, "real");
    assert_eq!(
        ["cc", "pw", "/pw/cc", "app --key pw --with-cc"].map(program),
        ["cc", "real", "cc", "real"]
    );
}

#[test]
fn the_programs_of_a_line_are_found_inside_shells_and_wrappers() {
    let line = "sh -c '… nice … ./mycc … a.c | python3 sum.py > out'";
    assert_eq!(programs_of(line), ["nice", "mycc", "python3", "sum.py"]);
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
