//! Which processes become jobs, from scripts of what a tree does.

use std::collections::BTreeMap;

use foldhash::HashMap;
use phasetop_ledger::build::{BuildFact, BuildSummary, Exit};
use phasetop_ledger::{Nanos, Pid, Quality};
use phasetop_model::build::Arguments;
use phasetop_system::tree::{ChangeKind, TreeChange};
use phasetop_system::{ProcessReading, Program};

use super::finder::JobFinder;
use super::naming::simple_commands;

/// Each line happens a second after the one before. It is `PID under PARENT COMMAND`,
/// `PID forks PARENT NAME`, `PID execs 0 COMMAND` or `PID ends 0 -`. The root is process 1.
fn play(lines: &[&str]) -> JobFinder {
    let mut finder = JobFinder::new(Pid(1), BuildSummary::default(), Arguments::Kept);
    let changes = (0..).map(Nanos::from_secs).zip(lines).map(|(time, line)| {
        let [pid, verb, parent, command] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let words = simple_commands(command).remove(0).words;
        let executable = words[0].clone();
        let program = Program { words, executable, folder: None, is_fork: verb == "forks" };
        let kind = match verb {
            "ends" => {
                let (exit, reading) = (Some(Exit::Status(0)), ProcessReading::default());
                ChangeKind::Ended { exit, reading, is_out_of_memory: false }
            }
            "execs" => ChangeKind::Replaced(program),
            _ => ChangeKind::Started {
                parent: parent.parse().ok().map(Pid),
                parent_folder: None,
                program,
            },
        };
        TreeChange { pid: Pid(pid.parse().unwrap()), time, quality: Quality::Exact, kind }
    });
    finder.advance(changes.collect(), &HashMap::default(), Nanos::from_secs(100));
    finder
}

/// Each job's name, start and end.
fn jobs(lines: &[&str]) -> Vec<String> {
    let facts = play(lines).roster.take_facts(Nanos::ZERO).into_iter();
    let jobs: BTreeMap<_, _> = facts
        .filter_map(|fact| if let BuildFact::Job(job) = fact { Some((job.id, job)) } else { None })
        .collect();
    let seconds = |time: Nanos| time.as_secs_f64().to_string();
    let jobs = jobs.into_values();
    jobs.map(|job| {
        format!("{} {}..{}", job.name, seconds(job.start), job.end.map(seconds).unwrap_or_default())
    })
    .collect()
}

#[test]
fn an_id_that_is_given_out_again_is_another_job() {
    let lines = [
        "1 under 0 make",
        "7 under 1 cc -c a.c",
        "7 ends 0 -",
        "7 under 1 cc -c b.c",
        "7 ends 0 -",
    ];
    assert_eq!(jobs(&lines), ["a.c 1..2", "b.c 3..4"]);
}

#[test]
fn a_job_starts_at_its_fork_and_is_named_by_its_exec() {
    assert_eq!(jobs(&["1 under 0 make", "2 forks 1 make", "2 execs 0 cc -c a.c"]), ["a.c 1.."]);
}

#[test]
fn a_script_that_turns_out_to_be_a_build_gives_way_to_its_jobs() {
    let lines = [
        "1 under 0 time ./all.sh",
        "2 under 1 sh ./all.sh",
        "3 under 2 make",
        "4 under 3 cc -c a.c",
    ];
    assert_eq!(jobs(&lines), ["all.sh 1..2", "a.c 3.."]);
}

#[test]
fn a_wrapper_and_a_linker_keep_what_they_start() {
    assert_eq!(
        jobs(&["1 under 0 make", "2 under 1 sh ./wrap.sh a.c", "3 under 2 cc -c a.c"]),
        ["wrap.sh a.c 1.."]
    );
    assert_eq!(
        jobs(&["1 under 0 make", "2 under 1 cc -flto -o app a.o", "3 under 2 make -j8"]),
        ["app 1.."]
    );
}

#[test]
fn a_compiler_is_its_own_job_and_another_program_has_none() {
    assert_eq!(jobs(&["1 under 0 gcc -c a.c", "2 under 1 cc1 a.c"]), ["a.c 0.."]);
    assert_eq!(jobs(&["1 under 0 ./server"]), [""; 0]);
}

#[test]
fn the_workers_of_a_pool_are_no_jobs_but_what_they_run_is() {
    let lines = [
        "1 under 0 python3 all.py",
        "2 forks 1 python3",
        "3 under 1 python3 -B -c 'from multiprocessing.spawn import spawn_main; spawn_main()'",
        "4 under 1 python3 -m joblib.externals.loky.backend.popen_loky_posix",
        "5 under 2 cc -c a.c",
        "6 under 1 python3 generate.py",
    ];
    assert_eq!(jobs(&lines), ["a.c 4..", "generate.py 5.."]);
}

#[test]
fn a_client_of_a_daemon_is_warned_of_once() {
    let finder =
        play(&["1 under 0 make", "2 under 1 sccache cc -c a.c", "3 under 1 sccache cc -c b.c"]);
    assert!(matches!(&finder.warnings[..], [warning] if warning.starts_with("sccache hands work")));
}

#[test]
fn a_name_does_not_depend_on_when_its_process_is_first_seen() {
    let shell = "2 under 1 sh -c 'echo CC; cc -c -o lib_a.o `test -f a.c || echo src/`a.c'";
    for (lines, job) in [
        (&["2 under 1 cc -c -o lib_a.o src/a.c"][..], "src/a.c 1.."),
        (&[shell, "2 execs 0 cc -c -o lib_a.o src/a.c"], "src/a.c 2.."),
        (&["2 under 1 sh -c 'cc -c $file'", "3 under 2 cc -c src/a.c"], "src/a.c 2.."),
        (&["3 forks 1 build-script-bu", "3 ends 0 -", "2 under 1 cc -c src/a.c"], "src/a.c 3.."),
    ] {
        assert_eq!(jobs(&[&["1 under 0 make"], lines].concat()), [job]);
    }
}

#[test]
fn a_configure_script_stays_one_job_and_its_checks_have_no_random_names() {
    assert_eq!(jobs(&["1 under 0 make", "2 under 1 cc -o cmTC_3fa9c a.o"]), ["cmTC_… 1.."]);
    let lines = ["1 under 0 make", "2 under 1 sh ./configure", "3 under 2 cc -c t.c", "2 ends 0 -"];
    assert_eq!(jobs(&lines), ["configure 1..3"]);
    assert_eq!(jobs(&["1 under 0 sh ./configure", "3 under 1 cc -c test1.c"]), ["test$$.c 1.."]);
}
