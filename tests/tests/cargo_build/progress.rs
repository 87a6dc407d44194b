//! Done and total, from cargo's graph of units.

use phasetop_tests::{Terminal, phasetop_binary};

use super::project::Project;

#[test]
fn the_total_has_the_units_that_are_to_come_and_not_those_that_are_fresh() {
    let project = Project::new("fn main() {}");
    project.add_package("fresh", "", "");
    project.add_package("slow", "", "");
    project.append_to_manifest("[dependencies]\nfresh.path = 'fresh'\nslow.path = 'slow'");
    let wait = "while !std::path::Path::new(\"../seen\").exists() { std::thread::sleep(std::time::Duration::from_millis(20)) }";
    for (round, counts) in ["2 of 5 done", "1 of 4 done · ≈"].into_iter().enumerate() {
        project.write("slow/build.rs", &format!("fn main() {{ {wait} }} // {round}"));
        let command = project.command(&phasetop_binary(), &["cargo", "build", "-j2"]);
        let mut terminal = Terminal::open(&command, 100, 30);
        terminal.wait_for(&["slow (build script, run)", counts]);
        project.write("seen", "");
        terminal.wait_for(&["finished"]);
        terminal.press("q");
        assert_eq!(terminal.wait_for_exit(), 0);
        std::fs::remove_file(project.0.path().join("seen")).unwrap();
    }
}
