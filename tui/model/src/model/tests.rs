//! How streams that stop, follow one another or come by the thousand add up to a run.

use phasetop_ledger::build::{BuildFact, BuildProcess, BuildSummary, GraphSource, Need};
use phasetop_ledger::message::{Hello, Origin, ProcessSample, RunFact, Warning, WorkerName};
use phasetop_ledger::sampling::{CodeFrame, SampleContext, SamplingState};
use phasetop_ledger::tally::{MessageSink, PushKind, Sink, Tag, Tally, ThreadState};
use phasetop_ledger::totals::FunctionChange;
use phasetop_ledger::{Bytes, Message, Nanos, Pid, ProcessId, Quality, StreamId, WorkerId};
use phasetop_protocol::event::Event;
use phasetop_protocol::frame;

use super::{FunctionQuery, Model, RowGrouping, Status};
use crate::diff::{Diff, DiffOptions};
use crate::encode::Encoder;
use crate::profile::{ProfileBuilder, Samples};
use crate::range::TimeRange;

fn hello(origin: Origin, pid: u32, started_ms: u64) -> Message {
    let started = Some(Nanos::from_secs(1000) + Nanos::from_millis(started_ms));
    Message::Hello(Hello { label: "cc".into(), pid: Some(Pid(pid)), started, origin })
}

fn sample(millis: u64, mebibytes: u64) -> [Message; 2] {
    let (time, rss) = (Nanos::from_millis(millis), Some(Bytes(mebibytes << 20)));
    let sample =
        ProcessSample { time, rss, rss_peak: rss, cpu: Some(time), ..ProcessSample::default() };
    [Message::Sample(sample), Message::Tick(time)]
}

fn worker(id: u32) -> Message {
    let (id, name) = (WorkerId(id), String::new());
    Message::Worker(WorkerName { id, name, pid: None, started: Nanos::ZERO })
}

/// A probe that spends its first millisecond in `Parse`, and whose last tick is at `length_ms`.
fn probe(pid: u32, started_ms: u64, length_ms: u64, has_end: bool) -> Vec<Message> {
    let mut messages = vec![hello(Origin::Probe, pid, started_ms), worker(1)];
    let mut sink = MessageSink::new(|message| messages.push(message));
    let [sample, tick] = sample(length_ms, 10);
    sink.send(sample);
    let mut tally = Tally::new(WorkerId(1), Nanos::ZERO);
    tally.push_function(Nanos::ZERO, "shared", Tag(1), PushKind::Begin, &mut sink);
    tally.push_phase(Nanos::ZERO, sink.phase("Parse"), Tag(1), PushKind::Begin, &mut sink);
    tally.count(sink.counter("Lines"), 5);
    tally.pop_phase(Nanos::from_millis(1), Tag(1), &mut sink);
    tally.pop_function(Nanos::from_millis(1), Tag(1));
    tally.flush(Nanos::from_millis(length_ms), ThreadState { cpu: None, ended: false }, &mut sink);
    sink.send(tick);
    drop(sink);
    messages.extend(has_end.then_some(Message::End(())));
    messages
}

fn model_of(streams: impl IntoIterator<Item = Vec<Message>>) -> Model {
    let mut model = Model::default();
    for (stream, messages) in (0..).map(StreamId).zip(streams) {
        model.apply(Event::Messages(stream, messages));
        model.apply(Event::Closed(stream));
    }
    model.apply(Event::Done);
    model
}

/// The model of a recording that consists of a snapshot of `model`.
fn through_a_snapshot(model: &Model) -> Model {
    let (mut decoder, mut stream, mut read) =
        (frame::Decoder::default(), StreamId(0), Model::default());
    decoder.feed(&Encoder::default().start(model));
    while let Some(message) = decoder.next_message().unwrap() {
        match message {
            Message::Stream(next) => stream = next,
            message => read.apply_message(stream, message),
        }
    }
    read.apply(Event::Done);
    read
}

#[track_caller]
fn assert_short_but_finished(model: &Model, warning: &str) {
    for model in [model, &through_a_snapshot(model)] {
        assert_eq!(model.status(), Status::Finished);
        assert!(!model.timers(RowGrouping::Name)[0].times.quality.is_exact());
        assert!(!model.function("shared").unwrap().times.quality.is_exact());
        assert!(model.warnings().concat().contains(warning), "{:?}", model.warnings());
        let check = DiffOptions {
            fail_over: Some(0.0),
            noise_floor: Some(Nanos::ZERO),
            ..DiffOptions::default()
        };
        assert_eq!(Diff::of_pair(model, model, &check).unwrap().passed, Some(true));
    }
}

#[test]
fn a_stream_that_begins_where_one_with_its_pid_stopped_is_an_exec() {
    let (first, second) = (probe(7, 0, 100, false), probe(7, 130, 50, true));
    assert_short_but_finished(&model_of([first.clone(), second.clone()]), "called exec");
    assert_short_but_finished(&model_of([second, first]), "called exec");
}

#[test]
fn a_pid_that_is_used_again_later_or_at_the_same_time_is_no_exec() {
    for second in [probe(7, 9000, 50, true), probe(7, 10, 500, true), probe(8, 130, 50, true)] {
        assert_eq!(model_of([probe(7, 0, 100, false), second]).status(), Status::CutOff);
    }
}

#[test]
fn a_kill_after_an_exec_is_still_a_kill() {
    let model = model_of([probe(7, 0, 100, false), probe(7, 130, 50, false)]);
    let statuses: Vec<Status> = model.processes().iter().map(|one| one.status()).collect();
    assert_eq!(statuses, [Status::Finished, Status::CutOff]);
}

#[test]
fn a_stream_whose_process_was_seen_to_exit_is_short_and_not_cut_off() {
    let mut model = model_of([probe(7, 0, 100, false)]);
    assert_eq!(model.status(), Status::CutOff);
    model.apply_message(StreamId(0), Message::End(()));
    assert_short_but_finished(&model, "ended normally");
}

#[test]
fn a_command_s_tree_adds_to_its_probes_whenever_they_start() {
    for started_ms in [10, 5000] {
        let mut tree = vec![Message::Run(RunFact::Command("make".into()))];
        tree.push(hello(Origin::Unprobed, 6, 0));
        tree.extend([sample(5, 300), sample(6, 2), sample(6000, 2)].into_iter().flatten());
        tree.push(Message::End(()));
        let model = model_of([tree, probe(7, started_ms, 100, true)]);
        assert_eq!((model.processes().len(), &*model.title()), (1, "make › cc · pid 7"));
        assert_eq!(model.rss().peak, Some(Bytes(300 << 20)));
        assert_eq!([model.wall(), model.cpu()], [Some(Nanos::from_secs(6)); 2]);
    }
}

#[test]
fn the_usage_of_a_probed_command_includes_children_that_have_no_probe() {
    let process = |pid: u32, start, cpu, mebibytes: u64| {
        BuildFact::Process(BuildProcess {
            id: ProcessId(pid),
            pid: Pid(pid),
            parent: None,
            job: None,
            tool: "as".into(),
            command: String::new(),
            start: Nanos::from_millis(start),
            end: Some(Nanos::from_millis(400)),
            exit: None,
            cpu: Some(Nanos::from_millis(cpu)),
            rss_peak: Some(Bytes(mebibytes << 20)),
        })
    };
    let unaccounted_cpu = Some(Nanos::from_millis(10));
    let summary = BuildFact::Summary(BuildSummary { unaccounted_cpu, ..BuildSummary::default() });
    let facts = [summary, process(7, 0, 220, 10), process(8, 250, 150, 500)].map(Message::from);
    // The driver works for 200 ms, waits for its child, and takes 20 ms to exit.
    let mut driver = probe(7, 0, 200, false);
    let [Message::Sample(last), tick] = sample(400, 10) else { unreachable!() };
    let last = ProcessSample { cpu: Some(Nanos::from_millis(200)), ..last };
    driver.extend([Message::Sample(last), tick, Message::End(())]);
    let usage = |model: &Model| (model.cpu().unwrap(), model.rss().peak.unwrap().0 >> 20);
    let whole = model_of([facts.to_vec(), driver.clone()]);
    for model in [&whole, &through_a_snapshot(&whole)] {
        assert_eq!(usage(model), (Nanos::from_millis(380), 500));
        let curve = crate::timeline::Curve::all(model).remove(0);
        assert_eq!((&*curve.name, curve.peak), ("probed RSS", f64::from(10 << 20)));
        assert!(model.cpu_quality().is_exact());
    }
    let middle = Nanos::from_millis(200);
    for (from, until, cpu, peak) in [(Nanos::ZERO, Some(middle), 205, 10), (middle, None, 175, 500)]
    {
        let mut half = Model::default();
        half.narrow_to(Some(TimeRange::new(from, until).unwrap()));
        half.apply(Event::Messages(StreamId(0), facts.to_vec()));
        half.apply(Event::Messages(StreamId(1), driver.clone()));
        half.apply(Event::Done);
        assert_eq!(usage(&half), (Nanos::from_millis(cpu), peak));
        assert_eq!(half.cpu_quality(), phasetop_ledger::Quality::Estimated);
    }
}

#[test]
fn ended_processes_are_merged_and_no_total_changes() {
    const PROCESSES: u64 = 5000;
    // They run one after another, and one of the first is killed.
    let build = (0..PROCESSES).map(|at| probe(at as u32, at * 10, 10, at != 10));
    let model = model_of(build);
    for model in [&model, &through_a_snapshot(&model)] {
        assert!(model.processes().len() <= 2050 && model.workers().len() <= 2050);
        assert_eq!(model.title(), "cc · 5000 processes");
        let parse = &model.timers(RowGrouping::Name)[0];
        let whole = Nanos::from_millis(PROCESSES);
        assert_eq!((parse.times.cost.count, parse.times.total), (PROCESSES, whole));
        assert!(parse.times.quality.is_exact() && parse.durations.count() == PROCESSES);
        let function = &model.rank_functions(FunctionQuery::default()).rows[0];
        assert_eq!((function.times.cost.count, function.times.total), (PROCESSES, whole));
        assert!(function.times.quality.is_exact() && function.rss.peak == Bytes(10 << 20));
        assert_eq!(model.counters(RowGrouping::Name, true)[0].value, 5 * PROCESSES);
        assert_eq!((model.busy(), model.cpu()), (whole, Some(whole.scaled(10.0))));
        assert_eq!(model.rss().peak, Some(Bytes(10 << 20)));
        assert_eq!(model.wall(), Some(whole.scaled(10.0)));
        assert!(model.casualties().unwrap().starts_with("1 process was cut off"));
    }
}

#[test]
fn processes_with_many_functions_are_merged_by_their_bytes_and_the_longest_stay() {
    let mut model = model_of((0..10).map(|at| {
        let mut messages = probe(at, 0, 100 - u64::from(at), true);
        let first = messages.iter().position(|it| matches!(it, Message::Function(_))).unwrap();
        let Message::Function(shared) = messages[first].clone() else { unreachable!() };
        let own = (0..100).map(|n| FunctionChange { name: format!("f{n}"), ..shared.clone() });
        messages.splice(first..first, own.map(Message::Function));
        messages
    }));
    let each = model.processes()[0].ledger.snapshot_bytes();
    model.merge_to_fit(11 * each);
    assert_eq!(model.processes().len(), 10);
    model.merge_to_fit(5 * each);
    let pids = Vec::from_iter(model.processes().iter().map(|process| process.pid()));
    assert_eq!(pids, [Some(Pid(0)), Some(Pid(1)), None]);
    assert_eq!(model.function("f7").unwrap().times.cost.count, 10);
}

#[test]
fn merged_processes_keep_only_as_many_functions_as_fit_and_those_are_the_heaviest() {
    let mut model = model_of((0..10).map(|at| {
        let mut messages = probe(at, 0, 100, true);
        let first = messages.iter().position(|it| matches!(it, Message::Function(_))).unwrap();
        let Message::Function(shared) = messages[first].clone() else { unreachable!() };
        let own = (0..100).map(|n| {
            let mut change = FunctionChange { name: format!("f{at}_{n:0200}"), ..shared.clone() };
            change.times.cost.self_time = Nanos(n + 1);
            change
        });
        messages.splice(first..first, own.map(Message::Function));
        messages
    }));
    model.merge_to_fit(20_000);
    let [other] = model.processes() else { panic!("some were not merged") };
    assert!(other.ledger.functions.rows().len() <= 100 && other.ledger.functions.is_lossy());
    assert!(model.function(&format!("f0_{:0200}", 99)).is_some());
}

#[test]
fn a_command_with_a_probe_has_no_tree_however_a_recording_says_so() {
    let older = vec![Message::Snapshot(()), Message::Tick(Nanos::ZERO), Message::End(())];
    for ending in [vec![Message::Run(RunFact::CommandIsProbed)], older] {
        let start = [Message::Run(RunFact::Command("cc".into())), hello(Origin::Unprobed, 7, 0)];
        let tree = [&start[..], &sample(5, 300), &ending].concat();
        let model = model_of([tree, probe(7, 40, 100, true)]);
        assert_eq!((model.streams().count(), &*model.title()), (1, "cc · pid 7"));
        assert_eq!(
            (model.wall(), model.rss().peak),
            (Some(Nanos::from_millis(100)), Some(Bytes(10 << 20)))
        );
    }
}

#[test]
fn a_range_counts_from_the_probe_s_start_even_before_its_command_is_known_to_be_probed() {
    let mut model = Model::default();
    model.narrow_to(TimeRange::new(Nanos::ZERO, Some(Nanos::from_millis(20))).ok());
    let tree = vec![Message::Run(RunFact::Command("cc".into())), hello(Origin::Unprobed, 7, 0)];
    let probed = vec![Message::Run(RunFact::CommandIsProbed)];
    for (stream, messages) in [(0, tree), (1, probe(7, 40, 100, true)), (0, probed)] {
        model.apply(Event::Messages(StreamId(stream), messages));
    }
    // The probe sends no single spans, so a fifth of its one interval has a fifth of its work.
    assert_eq!((model.busy(), model.wall()), (Nanos(200_000), Some(Nanos::from_millis(20))));
}

#[test]
fn an_older_recording_counts_merged_processes_in_a_warning() {
    let text = "a process that had ended was merged into the process (other)".into();
    let mut merged = probe(7, 0, 100, false);
    merged.extend([Message::Warning(Warning { text, count: 41 }), Message::End(())]);
    let model = model_of([merged, probe(8, 0, 100, true)]);
    assert_eq!(model.title(), "cc · 42 processes");
    assert_eq!(
        model.warnings(),
        ["41 processes that had ended are merged into the process (other)"]
    );
}

#[test]
fn merged_processes_keep_their_source_and_their_needs() {
    let model = model_of((0..2400).map(|at| {
        let mut messages = probe(at, u64::from(at) * 10, 10, true);
        let need = Need { function: "shared".into(), needed: "parser".into() };
        messages.splice(1..1, (at == 0).then_some(Message::Need(Some(need))));
        messages.insert(0, Message::Source(["a", "b"][at as usize % 2].into()));
        messages
    }));
    for model in [&model, &through_a_snapshot(&model)] {
        assert_eq!(model.title(), "2 sources · 2400 processes");
        assert!(
            model.processes().iter().all(|it| it.source().is_some() && it.pid() != Some(Pid(0)))
        );
        let builds =
            Vec::from_iter(model.builds().iter().map(|it| (it.source_name(), it.source())));
        assert_eq!(builds, [(Some("a"), GraphSource::Needs)]);
    }
}

#[test]
fn samples_that_were_taken_at_different_rates_are_scaled_to_the_lowest() {
    let sampled = |source: &str, period_ms| {
        let mut builder = ProfileBuilder::default();
        let frame = builder.frame(CodeFrame { name: source.into(), ..CodeFrame::default() });
        builder.add(SampleContext::Unknown, &[frame], 1, Samples { running: 100, blocked: 0 });
        let state = SamplingState { is_on: false, period: Nanos::from_millis(period_ms) };
        [vec![Message::Source(source.into()), Message::Sampling(state)], builder.take_messages()]
            .concat()
    };
    let model = model_of([sampled("often", 1), sampled("seldom", 10)]);
    for profile in [model.profile(), through_a_snapshot(&model).profile()] {
        assert_eq!((profile.total().all(), profile.period()), (110, Nanos::from_millis(10)));
    }
}

#[test]
fn a_flood_of_warnings_is_cut_short() {
    let mut model = model_of([probe(7, 0, 100, true)]);
    for at in 0..9000 {
        model.apply(Event::Warning(format!("{} {}", at % 500, "w".repeat(6000))));
    }
    let warnings = model.warnings();
    assert!(warnings.concat().len() < 256 << 10);
    assert!(warnings[0].ends_with("… (18 times)") && warnings[100].starts_with("further"));
}

#[test]
fn a_flood_of_workers_or_of_streams_is_refused() {
    let mut flood = vec![hello(Origin::Probe, 7, 0), Message::Snapshot(())];
    flood.extend((1..210_000).map(worker).chain([Message::Tick(Nanos(1))]));
    let model = model_of([flood]);
    assert!(model.failure.as_ref().unwrap().contains("200,000 workers") && !model.has_data());

    let mut model = Model::default();
    for stream in 0..20_000 {
        model.apply_message(StreamId(stream), Message::Tick(Nanos(1)));
    }
    assert!(model.failure.unwrap().contains("16,384 processes"));
}

#[test]
fn missed_jobs_make_lower_bounds_only_of_the_rows_of_their_build() {
    let beside_a_probe = |origin| {
        let mut lossy = crate::scripted::messages(&["f:a.o p:cc 10 /p /f"], usize::MAX);
        lossy[0] = hello(origin, 6, 0);
        lossy.insert(lossy.len() - 2, Message::EventsLost(()));
        model_of([lossy, probe(7, 0, 100, true)])
    };
    for (origin, of_probe) in
        [(Origin::Unprobed, Quality::Exact), (Origin::Probe, Quality::AtLeast)]
    {
        let model = beside_a_probe(origin);
        assert_eq!(model.counters(RowGrouping::Name, true)[0].quality, of_probe);
        let function = |name| model.function(name).unwrap().times.quality;
        assert_eq!(["a.o", "shared"].map(function), [Quality::AtLeast, of_probe]);
        for grouping in [RowGrouping::Name, RowGrouping::Partial, RowGrouping::Complete] {
            let timers = model.timers(grouping);
            let phase = |name| {
                let timer = timers.iter().find(|timer| model.names.leaf_name(timer.path) == name);
                timer.map(|timer| [timer.times.quality, timer.count_quality]).unwrap()
            };
            assert_eq!(["cc", "Parse"].map(phase), [[Quality::AtLeast; 2], [of_probe; 2]]);
        }
    }
}

#[test]
fn an_answer_that_is_kept_follows_the_question_and_each_message() {
    let script = "f:a p:P 30 /p /f f:b p:Q 20 /p /f f:c p:P 10 /p /f f:d p:R 90 /p /f";
    let (mut asked, mut never_asked) = (Model::default(), Model::default());
    for message in crate::scripted::messages(&[script], 0) {
        asked.apply_message(StreamId(0), message.clone());
        never_asked.apply_message(StreamId(0), message);
        let named = ["c", "a", "none"].map(String::from);
        for (filter, also) in
            [("", &[][..]), ("", &named[..1]), ("", &named[1..]), ("b", &[]), ("", &[])]
        {
            let query = FunctionQuery { top: Some(1), filter, also, ..FunctionQuery::default() };
            let answers = |model: &Model| {
                let timers = [RowGrouping::Name, RowGrouping::Complete];
                format!(
                    "{:?}",
                    (model.rank_parts(query), timers.map(|it| model.shared_timers(it, true)))
                )
            };
            assert_eq!(answers(&asked), answers(&never_asked.clone()));
        }
    }
    assert_eq!(
        asked.rank_parts(FunctionQuery { top: Some(1), ..Default::default() }).rows[0].name,
        "d"
    );
}

#[test]
fn a_group_keeps_every_path_past_the_cap_of_one_function() {
    use phasetop_ledger::limits::FUNCTION_PATHS;
    let run = |at: usize| format!("f:m::f{at} p:P{at} {} /p /f ", (at + 1) as f64 / 1000.0);
    for count in [20, FUNCTION_PATHS + 20] {
        let model = crate::scripted::model(&[&String::from_iter((0..count).map(run))]);
        let group = Some(phasetop_text::grouping::Grouping::Module);
        let rows = model.rank_functions(FunctionQuery { group, ..Default::default() }).rows;
        assert_eq!((rows.len(), rows[0].member_count), (1, count));
        let heaviest = (0..count).rev().take(8).map(|at| format!("m::f{at}"));
        assert_eq!(rows[0].members, Vec::from_iter(heaviest));
        let spent = rows[0].times.paths.iter().filter(|(_, cost)| cost.count > 0);
        let spent = spent.map(|&(path, cost)| (model.names.leaf_name(path).to_owned(), cost.count));
        assert!(spent.eq((0..count).map(|at| (format!("P{at}"), 1))));
    }
}
