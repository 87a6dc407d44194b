//! The files of ninja, GCC, rustc's self-profiler and MemProf, as those tools wrote them.

use std::fs;
use std::io::Read;

use phasetop_tests::{Sandbox, named, number, rows};
use serde_json::{Value, json};

use crate::reports::{
    fixture, names, of_fixture, of_text, report, run_on, run_with, times, warnings,
};

fn text_of(name: &str) -> String {
    fs::read_to_string(fixture(name)).unwrap()
}

fn first_lines(text: &str, count: usize) -> String {
    text.split_inclusive('\n').take(count).collect()
}

#[test]
fn a_ninja_log_gives_its_latest_build() {
    for (name, parse) in
        [("two-builds.v5.ninja_log", 413_000), ("two-builds.v7.ninja_log", 428_000)]
    {
        let report = of_fixture(name);
        assert_eq!(names(&report["functions"]), ["obj/parse.o", "app", "libcore.a"]);
        assert_eq!(times(&report["phases"], "compile"), [1, parse, parse]);
        assert!(warnings(&report).contains("2 builds: only the latest is shown, with 3 of its 10"));
    }
}

#[test]
fn a_command_with_several_outputs_is_one_job_in_a_log_of_any_order() {
    let in_order = first_lines(&text_of("two-builds.v5.ninja_log"), 9);
    for report in [of_text(in_order), of_fixture("restat.v5.ninja_log")] {
        assert_eq!(times(&report["phases"], "generate"), [1, 153_000, 153_000]);
        assert_eq!(times(&report["phases"], "compile")[..2], [4, 853_000]);
        assert_eq!((names(&report["workers"]).len(), &report["wall_ns"]), (2, &json!(705_000_000)));
        assert_eq!(report["warnings"], json!([]));
    }
}

#[test]
fn builds_are_told_apart_by_their_outputs_times_where_the_order_does_not_show() {
    let log = |jobs: &[(u64, u64, u64)]| {
        let lines = jobs.iter().enumerate().map(|(index, (began, start, end))| {
            let mtime = (1_700_000_000_000 + began + start) * 1_000_000 + 1;
            format!("{start}\t{end}\t{mtime}\t{index}.o\t{index}\n")
        });
        of_text(format!("# ninja log v7\n{}", String::from_iter(lines)))
    };
    // A long build after a short one, and a line that `ninja -t restat` has replaced in its place.
    assert_eq!(
        names(&log(&[(0, 0, 50), (9000, 0, 900), (9000, 900, 950)])["functions"]),
        ["1.o", "2.o"]
    );
    let replaced = [(0, 0, 50), (0, 50, 100), (9000, 0, 120), (0, 200, 300), (0, 300, 400)];
    assert_eq!(names(&log(&replaced)["functions"]), ["2.o"]);
}

#[test]
fn the_latest_build_is_whole_beside_a_target_that_always_runs_and_alone_after_a_quick_one() {
    let latest = |version: u32, lines: &[(u64, u64, u64, &str)]| {
        let lines = lines.iter().map(|&(start, end, at, output)| {
            let mtime = if at == 0 { 0 } else { (1_700_000_000_000 + at) * 1_000_000 + 1 };
            format!("{start}\t{end}\t{mtime}\t{output}\t{}\n", output.len())
        });
        let report = of_text(format!("# ninja log v{version}\n{}", String::from_iter(lines)));
        names(&report["functions"]).join(" ")
    };
    let idle = (0, 50, 0, "size");
    let whole = [(0, 600, 9590, "a.o"), (600, 900, 9890, "linked"), (900, 950, 0, "size")];
    assert_eq!(latest(5, &[&[idle], &whole[..]].concat()), "a.o linked size");
    assert_eq!(latest(5, &[&[idle], &whole[..], &[idle]].concat()), "size");
    // Version 7 logs when a command started, unless its rule has `restat`.
    assert_eq!(latest(7, &[(0, 100, 1, "a.o"), (0, 900, 150, "long.o")]), "long.o");
    assert_eq!(latest(7, &[(0, 100, 1, "a.o"), (0, 900, 895, "long.o")]), "long.o a.o");
}

#[test]
fn a_ninja_log_is_found_in_its_folder_and_its_faults_are_named() {
    let sandbox = Sandbox::default();
    let log = text_of("restat.v5.ninja_log");
    fs::write(sandbox.path().join(".ninja_log"), format!("{log}12\t9")).unwrap();
    fs::write(sandbox.path().join("compile_commands.json"), "[]").unwrap();
    let report = report(&sandbox, "./").expect_status(0).json();
    assert_eq!(report["functions"][0]["name"], "obj/parse.o");
    assert!(warnings(&report).contains("1 line skipped, from line 10 on"));
    assert!(run_on(log.replace("v5", "v9")).expect_status(2).stderr.contains("version 9"));
    assert!(run_on("# ninja log v7\n").expect_status(2).stderr.contains("nothing was built"));
}

#[test]
fn gcc_s_rows_add_up_to_its_totals() {
    let report = of_fixture("make.gcc12.time-report.txt");
    assert_eq!(
        ["parse.cpp", "main.cpp"].map(|name| times(&report["functions"], name)[1]),
        [2_210_000, 50_000]
    );
    assert_eq!(times(&report["phases"], "template instantiation"), [1, 510_000, 510_000]);
    let parsing = named(&report["phases"], "phase parsing");
    assert_eq!((&parsing["total_ns"], &parsing["self_ns"]), (&json!(1_340_000_000), &Value::Null));
    let own: u64 = rows(&report["paths"]).iter().filter_map(|path| path["self_ns"].as_u64()).sum();
    assert_eq!(own, 2_260_000_000);
    assert_eq!(report["warnings"], json!([]));
}

#[test]
fn a_row_of_gcc_may_have_a_colon_in_its_name() {
    let report = of_text(
        "Time variable                                   usr           sys          wall           GGC
 analyzer                           :   0.01 (  3%)   0.00 (  0%)   0.01 (  3%)    96  (  0%)
 analyzer: state purge              :   0.02 (  6%)   0.00 (  0%)   0.02 (  6%)     0  (  0%)
 analyzer: processing worklist      :   0.30 ( 91%)   0.00 (  0%)   0.30 ( 91%)    57k (  1%)
 TOTAL                              :   0.33          0.00          0.33         8884k
",
    );
    for (name, wall) in [
        ("analyzer", 10_000),
        ("analyzer: state purge", 20_000),
        ("analyzer: processing worklist", 300_000),
    ] {
        assert_eq!(times(&report["phases"], name), [1, wall, wall]);
    }
}

#[test]
fn a_table_of_gcc_is_named_only_where_its_command_is_certain() {
    let log = text_of("make.gcc12.time-report.txt");
    let in_parallel = of_text(format!("g++ -c other.cpp\n{log}"));
    assert!(
        names(&in_parallel["functions"])
            .iter()
            .all(|name| name.starts_with("the compilation at line"))
    );
    let under_ninja = of_text(format!("[1/3] Building CXX object a.o\n[2/3] {log}"));
    assert_eq!(under_ninja["functions"][0]["name"], "parse.cpp");
    assert_eq!(of_text(first_lines(&log, 12))["status"], "cut-off");
}

fn self_profile() -> Vec<u8> {
    let mut bytes = Vec::new();
    let file = fs::File::open(fixture("tiny.rustc195.mm_profdata.gz")).unwrap();
    flate2::read::GzDecoder::new(file).read_to_end(&mut bytes).unwrap();
    bytes
}

/// The figures are those of analyzeme 12, which counts a query's hashing as its own time.
#[test]
fn a_self_profile_has_the_self_times_of_rustc_s_own_tools() {
    let report = of_text(self_profile());
    for (query, count, self_ns) in
        [("typeck", 1, 157_792), ("type_of", 2, 9641), ("mir_borrowck", 1, 156_081)]
    {
        let is_part =
            |row: &&Value| row["name"].as_str().unwrap().split(" (").next() == Some(query);
        let own: u64 =
            rows(&report["phases"]).iter().filter(is_part).map(|row| number(&row["self_ns"])).sum();
        assert_eq!((number(&named(&report["phases"], query)["count"]), own), (count, self_ns));
    }
    assert!(named(&report["functions"], "tiny::add")["paths"].to_string().contains("typeck"));
    assert_eq!(report["status"], "finished");
}

#[test]
fn a_damaged_self_profile_keeps_what_it_can() {
    let whole = self_profile();
    assert_eq!(of_text(&whole[..20_000])["status"], "cut-off");
    assert!(run_on(&whole[..12]).expect_status(2).stderr.contains("cut off"));
    assert!(run_on(b"MMPD\x08\0\0\0").expect_status(2).stderr.contains("format 8"));
    // With every string's end turned into a reference, strings lead anywhere.
    let tangled: Vec<u8> =
        whole.iter().map(|&byte| if byte == 0xff { 0xfe } else { byte }).collect();
    assert_eq!(of_text(tangled)["status"], "cut-off");
}

#[test]
fn a_memprof_profile_gives_contexts_with_classes_and_no_figure_that_it_lacks() {
    let flags = ["--memprof-ave-lifetime-cold-threshold", "1", "--memprof-use-hot-hints"];
    let [raw, indexed] = ["raw", "indexed"].map(|form| {
        run_with(text_of(&format!("{form}.llvm22.memprof.txt")), &flags).expect_status(0).json()
    });
    for report in [&raw, &indexed] {
        let keys = ["id", "bytes", "count", "mean_lifetime_ns", "class", "live_bytes"];
        let context = |row: &Value| Value::from_iter(keys.map(|key| row[key].clone()));
        assert_eq!(
            Value::from_iter(rows(&report["allocations"]).iter().map(context)),
            json!([
                ["7030443953477341018", 1_048_576, 1, 2_002_000_000, "cold", null],
                ["7437732025892053846", 320, 5, 400_000, "hot", null],
            ])
        );
        assert_eq!(
            (&report["cold_bytes"], &report["functions"][0]["self_ns"]),
            (&json!(1_048_576), &Value::Null)
        );
    }
    assert_eq!(raw["allocations"][1]["path"], json!(["main +1:40", "make +0:60"]));
    assert_eq!(named(&raw["functions"], "make")["alloc_bytes"], 1_048_896);
    assert_eq!(of_text(first_lines(&text_of("raw.llvm22.memprof.txt"), 130))["status"], "cut-off");
}

#[test]
fn a_log_as_people_save_it_gives_the_same_figures() {
    for name in ["two-builds.v7.ninja_log", "make.gcc12.time-report.txt", "raw.llvm22.memprof.txt"]
    {
        let text = text_of(name);
        let each_line = |before: &str, after: &str| -> String {
            text.lines().map(|line| format!("{before}{line}{after}\n")).collect()
        };
        let clean = of_text(&text);
        for saved in [
            format!("\u{feff}$ a title\r\n{}", each_line("", "\r")),
            each_line("2024-05-01T12:00:01.1234567Z ", " "),
            each_line("\x1b[32m", "\x1b[0m"),
            text.replace('\n', "\r"),
            text.replace('\t', "    ").replace(' ', "\u{a0}"),
        ] {
            assert_eq!(of_text(&saved), clean, "{saved}");
        }
    }
}
