//! Manifests, and the commands and dependencies that ninja finds in them.

use phasetop_ledger::JobId;

use super::{GraphSteps, NinjaGraph, read_graph};

fn read(files: &[(&str, &str)]) -> (anyhow::Result<NinjaGraph>, Vec<String>, tempfile::TempDir) {
    let (folder, mut commands) = (tempfile::tempdir().unwrap(), Vec::new());
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let graph = read_graph(folder.path(), files[0].0, |_, it| commands.push(it.to_owned()));
    (graph, commands, folder)
}

#[test]
fn commands_are_evaluated_as_ninja_does() {
    let manifest = "flags = -O1\n# a comment that ends in $\ninclude rules\n\
                    build my$ a.o | a.d: cc ./x/../a.c | a.h || $\n    gen\n\
                    build $name.o: cc c$:d.c\n  name = b\n  flags = $flags$\n  g $$HOME\n  pool = two\n\
                    subninja inner\nflags = -O2\n";
    let rules = "pool two\r\n  depth = 2\r\nrule cc\r\n  command = cc ${flags} $in -o $out\r\n";
    let inner = "flags = -O3\nbuild c.o: cc\nbuild all: phony c.o\n";
    let (graph, commands, _) =
        read(&[("build.ninja", manifest), ("rules", rules), ("inner", inner)]);
    assert_eq!(
        commands,
        ["cc -O2 a.c -o 'my a.o'", "cc -O1g $HOME 'c:d.c' -o b.o", "cc -O3  -o c.o"]
    );
    let depths = graph.unwrap().statements.into_iter().map(|it| it.pool.map(|pool| pool.depth));
    assert_eq!(Vec::from_iter(depths), [None, Some(2), None, None]);
}

#[test]
fn dyndep_files_depfiles_and_phony_targets_give_dependencies() {
    let manifest = "rule r\n  command = r\n  depfile = $out.d\nbuild my$ gen.h: r\nbuild low: r\n  \
                    dyndep = dd\nbuild top: r\n  dyndep = dd\nbuild both: phony low top\n\
                    build app: r || both\n";
    let dyndep =
        "ninja_dyndep_version = 1\nbuild low | low.mod: dyndep\nbuild top: dyndep | low.mod\n";
    let depfile = "low: low.c \\\n ./my\\ gen.h\nmy\\ gen.h:\n";
    let (graph, _, _folder) =
        read(&[("build.ninja", manifest), ("dd", dyndep), ("low.d", depfile)]);
    let (mut graph, mut steps, mut joined) = (graph.unwrap(), GraphSteps::default(), Vec::new());
    let needs = [0, 1, 2, 4].map(|statement| {
        graph.load_late_inputs(statement);
        let needs = steps.start(&graph, (statement, JobId(statement as u32)), |several| {
            joined.extend(several.iter().map(|need| need.job.0));
            JobId(9)
        });
        Vec::from_iter(needs.iter().map(|need| need.job.0))
    });
    assert_eq!((needs, joined), ([vec![], vec![0], vec![1], vec![9]], vec![1, 2]));
}

#[test]
fn a_manifest_without_an_end_is_refused() {
    let error = |text| read(&[("build.ninja", text)]).0.unwrap_err().to_string();
    assert_eq!(error("include build.ninja\n"), "build.ninja includes itself");
    let rule = "rule r\n  command = $command $command $command\nbuild a: r\n";
    assert_eq!(error(rule), "a rule's variables expand without bound");
}
