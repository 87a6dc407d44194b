//! The manual agrees with the code: its links lead somewhere, its limits are the constants that they
//! link to, and its reference leaves out no JSON key and no C function.
//!
//! `.ci/manual/check.py` runs its commands.

use std::collections::BTreeSet;
use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use phasetop_tests::Sandbox;
use serde_json::Value;
use syn::visit::Visit;
use syn::{BinOp, Expr, Lit, Member};
use walkdir::WalkDir;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The repository's files that are text, with their text.
fn text_files() -> impl Iterator<Item = (PathBuf, String)> {
    let is_ours = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_hidden = entry.depth() > 0 && name.starts_with('.') && name != ".ci";
        !is_hidden && name != "target" && !entry.path().join("pyvenv.cfg").exists()
    };
    let entries = WalkDir::new(root()).into_iter().filter_entry(is_ours).flatten();
    entries.filter_map(|entry| Some((entry.path().into(), read_to_string(entry.path()).ok()?)))
}

/// The lines of a page that are outside its fenced blocks.
fn prose(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").step_by(2).flat_map(str::lines)
}

/// `[text](target "title")`
struct Link<'a> {
    text: &'a str,
    target: &'a str,
    title: Option<&'a str>,
}

fn links(page: &str) -> Vec<Link<'_>> {
    let mut links = Vec::new();
    for line in prose(page) {
        for (at, _) in line.match_indices("](") {
            let text = line[..at].rsplit('[').next().unwrap();
            let mut inside = line[at + 2..].split(')').next().unwrap().split('"');
            links.push(Link { text, target: inside.next().unwrap().trim(), title: inside.next() });
        }
    }
    links
}

/// The anchors that GitHub gives to a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    };
    prose(page).filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading_and_every_page_is_linked_to() {
    let (mut broken, mut reached) = (Vec::new(), BTreeSet::new());
    for (file, page) in text_files().filter(|(file, _)| file.extension() == Some("md".as_ref())) {
        for Link { target, .. } in links(&page).iter().filter(|it| !it.target.contains("://")) {
            let (path, anchor) = target.split_once('#').unwrap_or((target, ""));
            let path = if path.is_empty() { file.clone() } else { file.with_file_name(path) };
            let has_anchor = |page: String| anchors(&page).iter().any(|it| it == anchor);
            if path.exists() && (anchor.is_empty() || read_to_string(&path).is_ok_and(has_anchor)) {
                reached.insert(path.canonicalize().unwrap());
            } else {
                broken.push(format!("{}: {target}", file.display()));
            }
        }
    }
    assert!(broken.is_empty(), "these links are broken: {broken:#?}");
    for entry in WalkDir::new(root().join("docs")) {
        let file = entry.unwrap().path().canonicalize().unwrap();
        assert!(file.is_dir() || reached.contains(&file), "nothing links to {}", file.display());
    }
}

#[test]
fn every_page_that_the_code_names_exists() {
    let (mut named, mut missing) = (0, Vec::new());
    for (file, text) in text_files() {
        let words = text.split(|it: char| !it.is_alphanumeric() && !"/-_.".contains(it));
        let paths = words.map(|word| word.trim_end_matches('.'));
        for page in paths.filter(|path| path.starts_with("docs/") && path.ends_with(".md")) {
            named += 1;
            if !root().join(page).exists() {
                missing.push(format!("{}: {page}", file.display()));
            }
        }
    }
    assert!(named > 0 && missing.is_empty(), "these pages do not exist: {missing:#?}");
}

/// Finds the definition of the constant `name`, at any depth of a file.
struct ConstantFinder<'a> {
    name: &'a str,
    definition: Option<&'a Expr>,
}

impl<'a> Visit<'a> for ConstantFinder<'a> {
    fn visit_item_const(&mut self, item: &'a syn::ItemConst) {
        if item.ident == self.name {
            self.definition = Some(&item.expr);
        }
    }

    fn visit_impl_item_const(&mut self, item: &'a syn::ImplItemConst) {
        if item.ident == self.name {
            self.definition = Some(&item.expr);
        }
    }
}

/// The value of `CONSTANT` or `CONSTANT.field` in a file, if it is a number or a shift of numbers.
fn constant(file: &Path, title: &str) -> Option<u64> {
    fn evaluate(expression: &Expr, field: &str) -> Option<u64> {
        match expression {
            Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => number.base10_parse().ok(),
            Expr::Binary(syn::ExprBinary { left, op: BinOp::Shl(_), right, .. }) => {
                Some(evaluate(left, "")? << evaluate(right, "")?)
            }
            Expr::Struct(value) => {
                let is_wanted =
                    |member: &Member| matches!(member, Member::Named(it) if it == field);
                evaluate(&value.fields.iter().find(|it| is_wanted(&it.member))?.expr, "")
            }
            _ => None,
        }
    }
    let syntax = syn::parse_file(&read_to_string(file).ok()?).ok()?;
    let (name, field) = title.split_once('.').unwrap_or((title, ""));
    let mut finder = ConstantFinder { name, definition: None };
    finder.visit_file(&syntax);
    evaluate(finder.definition?, field)
}

/// A limit is written as a link to its source file, with the constant's name as the link's title.
#[test]
fn each_limit_is_the_constant_that_it_links_to() {
    let file = root().join("docs/reference/limits.md");
    let page = read_to_string(&file).unwrap();
    let limits = links(&page);
    assert!(limits.len() > 30);
    for Link { text, target, title } in limits {
        let (number, unit) = text.split_once(' ').unwrap_or((text, ""));
        let shift = match unit {
            "KiB" => 10,
            "MiB" => 20,
            _ => 0,
        };
        let stated = number.replace(',', "").parse::<u64>().unwrap() << shift;
        let actual = constant(&file.with_file_name(target), title.unwrap());
        assert_eq!(Some(stated), actual, "{title:?} in {target}");
    }
}

/// What a page of the reference has in code spans.
fn code_spans(name: &str) -> BTreeSet<String> {
    let page = read_to_string(root().join("docs/reference").join(name)).unwrap();
    prose(&page).flat_map(|line| line.split('`').skip(1).step_by(2)).map(String::from).collect()
}

fn collect_keys(value: &Value, keys: &mut BTreeSet<String>) {
    for item in value.as_array().into_iter().flatten() {
        collect_keys(item, keys);
    }
    for (key, item) in value.as_object().into_iter().flatten() {
        keys.insert(key.clone());
        collect_keys(item, keys);
    }
}

#[test]
fn every_json_key_is_documented() {
    let (sandbox, mut keys) = (Sandbox::default(), BTreeSet::new());
    let mut collect = |command: &str, flags: &[&str], file: &str| {
        let ran = sandbox.phasetop(&[&[command, "--json"], flags, &[file]].concat());
        collect_keys(&ran.json(), &mut keys);
    };
    let frozen = |name: &str| format!("{}/tests/frozen/v1-{name}.ptop", root().display());
    // Together, the frozen recordings hold every kind of frame.
    for entry in root().join("tests/frozen").read_dir().unwrap() {
        let file = entry.unwrap().path();
        if file.extension() == Some("ptop".as_ref()) {
            collect("report", &["--check-names"], file.to_str().unwrap());
        }
    }
    collect("report", &["--forecast", "2", "--budget", "function:*=1ms"], &frozen("cargo"));
    collect("report", &["--group", "template", "--until", "10s"], &frozen("clang-folder"));
    collect("diff", &["--fail-over", "1", &frozen("sizes")], &frozen("build"));

    for key in ["replay_error", "budget", "member_count", "edge_ns", "mostly_in"] {
        assert!(keys.contains(key), "no output had {key}");
    }
    let missing = &keys - &code_spans("json.md");
    assert!(missing.is_empty(), "docs/reference/json.md lacks {missing:?}");
}

#[test]
fn every_c_function_is_in_the_table_of_the_api() {
    let header = read_to_string(root().join("probe/c/include/phasetop.h")).unwrap();
    let declarations = header.lines().filter(|line| line.starts_with("PHASETOP_API_("));
    let names = declarations.filter_map(|line| line.split(", phasetop_").nth(1)?.split('(').next());
    // A final `_` marks a private function, and `_n` a variant that takes a name's length.
    let public = names.filter(|name| !name.ends_with('_')).map(|name| name.trim_end_matches("_n"));
    let public: BTreeSet<String> = public.map(String::from).collect();
    let spans = code_spans("api.md");
    let documented = spans.iter().map(|span| span.split('(').next().unwrap().into()).collect();
    let missing = &public - &documented;
    assert!(public.len() > 20 && missing.is_empty(), "docs/reference/api.md lacks {missing:?}");
}
