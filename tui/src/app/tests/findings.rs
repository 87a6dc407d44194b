//! The line of the strongest finding, the list of all, and the way to their evidence.

use std::collections::HashSet;

use crossterm::event::KeyCode;
use phasetop_model::findings::{Evidence, findings};
use phasetop_model::model::Model;

use super::navigation::frozen_runs;
use super::stacks::sampled_compiler;
use super::{TestScreen, model_of, run};
use crate::view::findings::view_of;

/// A screen on which the rules have been tried, as the viewer's loop does before a picture.
fn with_findings(model: &Model, size: (u16, u16)) -> TestScreen<'_> {
    let mut viewer = TestScreen::new(model, size);
    viewer.state.ui_mut().findings.observe(model, viewer.playback);
    viewer
}

#[test]
fn the_strongest_finding_leads_and_opens_its_function() {
    let script = "f:a p:Lex 900 /p /f f:`big` p:Lex 100 /p p:Emit 2900 /p /f f:b p:Link 900 /p /f";
    let model = model_of(run(&[("w", script); 3], 5000, 100));
    let mut viewer = with_findings(&model, (80, 24));
    let overview = viewer.screen();
    let line = overview.lines().nth(1).unwrap();
    assert!(line.starts_with(" The function `big` is 6") && line.ends_with("f more"), "{line}");
    let list = viewer.press("f");
    assert!(list.contains("in Emit.") && list.contains("→ the function's phases"), "{list}");
    let focus = viewer.press("\n");
    assert!(focus.contains("Focus: `big`") && selected_row(&focus).contains("Emit"), "{focus}");
    for earlier in [list, overview] {
        viewer.press_code(KeyCode::Esc);
        assert_eq!(viewer.screen(), earlier);
    }
}

fn selected_row(screen: &str) -> &str {
    screen.lines().find(|line| line.contains('▶')).unwrap_or_default()
}

#[test]
fn there_is_no_line_until_something_stands_out() {
    let (even, uneven) = ("f:a p:A 1500 /p /f f:b p:B 1500 /p /f", "f:a 100 /f f:b 3000 /f");
    for (script, millis, has_line) in
        [(even, 3000, false), (uneven, 1000, false), (uneven, 3000, true)]
    {
        let model = model_of(run(&[("w", script); 3], millis, 100));
        let screen = with_findings(&model, (80, 24)).screen();
        assert_eq!(screen.lines().nth(1).unwrap().contains("Workers"), !has_line, "{screen}");
    }
}

#[test]
fn every_finding_leads_to_a_view_in_which_its_subject_is_selected() {
    let quick = "f:quick p:Lex 10 /p /f ".repeat(20);
    let outlier = format!("{quick} f:slow p:Lex 3000 /p /f {quick}");
    let mut models = vec![sampled_compiler(), model_of(run(&[("w", &outlier)], 3400, 100))];
    models.extend(frozen_runs(""));
    let mut kinds = HashSet::new();
    for model in &models {
        for (at, finding) in findings(model).iter().enumerate() {
            let mut viewer = with_findings(model, (100, 30));
            // What was chosen earlier must not hide the evidence.
            let list = viewer.press(&format!("2/zz\n7/zz\n1/zz\nf{}", "j".repeat(at)));
            let (screen, evidence) = (viewer.press("\n"), &finding.evidence);
            let names = Vec::from_iter(finding.pieces.iter().skip(1).step_by(2));
            let is_named_in = |text: &str| names.iter().any(|name| text.contains(*name));
            let is_shown = match evidence {
                Evidence::Function(name, None) => screen.contains(&format!("Focus: {name}")),
                Evidence::Function(..)
                | Evidence::Phase(Some(_))
                | Evidence::Span(..)
                | Evidence::Resource(_)
                | Evidence::CriticalPath(Some(_)) => is_named_in(selected_row(&screen)),
                Evidence::Job(Some(id)) => {
                    let (job, ..) = model.build().jobs().find(|(job, ..)| job.id == *id).unwrap();
                    selected_row(&screen).contains(&job.name)
                }
                Evidence::Code(Some(symbol)) => {
                    screen.contains(&format!("Source of {}", symbol.name))
                        && selected_row(&screen).contains(&symbol.line.unwrap().to_string())
                }
                _ => !screen.contains("Nothing here") && !screen.contains("╭ No "),
            };
            assert!(is_shown && !(list.clone() + &screen).contains('`'), "{finding:?}\n{screen}");
            assert_eq!(viewer.state.ui().view(), view_of(evidence));
            viewer.press_code(KeyCode::Esc);
            assert_eq!(viewer.screen(), list);
            kinds.insert(std::mem::discriminant(evidence));
        }
    }
    assert_eq!(kinds.len(), 9);
}
