//! What gets the room on a small screen.

use phasetop_model::scripted;

use super::*;

/// A run that goes on, in which each function loses so many nanoseconds of its 100 ms to each measure.
fn waiting(measures: &str) -> Model {
    let function =
        |n| format!("f:optimize_a_function_with_a_long_name_{n} p:Opt 100 {measures} /p /f ");
    let mut messages = scripted::messages(&[&(0..5).map(function).collect::<String>()], 100);
    messages.pop();
    model_of(messages)
}

fn headings(screen: &str) -> Vec<&str> {
    let line = screen.lines().find(|line| line.contains(" count ") || line.contains("▾self"));
    line.expect(screen).split_whitespace().collect()
}

#[test]
fn the_columns_that_explain_the_time_stay() {
    for (measures, kept, dropped) in [
        ("runnable_ns:86000000 wait_ns:6000", "≈runnable", "wait"),
        ("runnable_ns:6000 wait_ns:86000000", "wait", "≈runnable"),
    ] {
        let model = waiting(measures);
        let screen = TestScreen::new(&model, (80, 24)).screen();
        assert!(
            headings(&screen).contains(&kept) && !headings(&screen).contains(&dropped),
            "{screen}"
        );
    }
    let screen =
        TestScreen::new(&waiting("runnable_ns:86000000 wait_ns:6000"), (80, 24)).press("2");
    assert!(screen.contains("≈runnable"), "{screen}");
}

#[test]
fn columns_of_about_the_same_worth_do_not_take_turns() {
    let [one, other] = [(30, 33), (33, 30)].map(|(runnable, wait)| {
        waiting(&format!("runnable_ns:{runnable}000000 wait_ns:{wait}000000"))
    });
    let [first, second] = [&one, &other].map(|model| TestScreen::new(model, (74, 24)).screen());
    assert_ne!(headings(&first), headings(&second), "only one of the two should fit");
    let mut viewer = TestScreen::new(&one, (74, 24));
    viewer.screen();
    viewer.model = &other;
    assert_eq!(headings(&viewer.screen()), headings(&first));
}

#[test]
fn focus_gives_its_rows_to_the_function() {
    let phases: String = (0..21).map(|n| format!("p:Pass{n} c:Spills 10 /p ")).collect();
    let script = format!("f:big {phases} 90 /f");
    let model = scripted::model(&[&script, "f:a 9 /f", "f:b 9 /f", "f:c 9 /f"]);
    let small = TestScreen::new(&model, (80, 24)).press("\n");
    assert!(small.matches(" Pass").count() >= 13 && small.contains("Spills 21"), "{small}");
    assert!(small.contains("(no phase)"), "{small}");
    let large = TestScreen::new(&model, (120, 40)).press("\n");
    assert!(large.contains("Workers") && large.contains("Pass20"), "{large}");
}

#[test]
fn a_running_job_shows_its_files_name() {
    let script = "f:CMakeFiles/fmt.dir/src/format.cc.o p:c++";
    let screen = TestScreen::new(&model_of(run(&[("w", script)], 500, 100)), (80, 24)).screen();
    assert!(screen.contains("/format.cc.o › c++"), "{screen}");
}

#[test]
fn an_empty_list_blames_the_filter_only_if_that_emptied_it() {
    let model = scripted::model(&["p:Link 20 /p f:f p:Parse 10 /p /f"]);
    let in_link = TestScreen::new(&model, (80, 24)).press("2\n");
    assert!(in_link.contains("No function has been open in Link."), "{in_link}");
    assert!(TestScreen::new(&model, (80, 24)).press("/x\n").contains("matches"));
}

#[test]
fn a_folded_row_leads_to_its_time_at_every_depth() {
    let model = scripted::model(&["f:f p:A p:B 10 /p p:A p:B 20 /p /p /p /f"]);
    let mut viewer = TestScreen::new(&model, (80, 24));
    assert!(viewer.press("2").contains("A (recursive)"));
    let screen = viewer.press("j\n");
    assert!(
        screen.contains("Slowest in A › B") && screen.contains("30.0 ms        100%"),
        "{screen}"
    );
}

#[test]
fn the_column_that_the_rows_are_sorted_by_stays_though_it_repeats_another() {
    let model = waiting("runnable_ns:40000000 wait_ns:40000000");
    assert!(TestScreen::new(&model, (60, 24)).press("s").contains("▾total"));
}

#[test]
fn a_panel_with_no_room_for_a_row_takes_none() {
    let frozen = super::navigation::frozen_runs("");
    for model in frozen.into_iter().chain([super::stacks::sampled_compiler()]) {
        for (key, height) in ["4", "7", "t"].into_iter().flat_map(|key| [(key, 12), (key, 24)]) {
            let screen = TestScreen::new(&model, (80, height)).press(key);
            let lines = Vec::from_iter(screen.lines());
            for (top, _) in lines.iter().enumerate().filter(|(_, line)| line.starts_with('╭')) {
                let inner = lines[top + 1..].iter().take_while(|line| line.starts_with('│'));
                assert!(inner.count() >= 2, "{screen}");
            }
        }
    }
}
