//! What each renderer makes of text that looks like markup, and of tables that are too wide.

use phasetop_ledger::{Nanos, Quality};

use super::html::HtmlPage;
use super::{Block, Cell, Section, Table, markdown, text};

const NAME: &str = "a|b `c` <d>\n*e*";

fn sections() -> Vec<Section> {
    let mut table = Table::new(&[">time", "unused", "name"]);
    let time = Cell::from(Nanos::from_secs(2)).marked(Quality::AtLeast);
    table.row([time, Cell::Blank, Cell::name(NAME)]);
    vec![
        Section::table("full", "Times of Vec<T>", table).with_rest(3, 1),
        Section::table("empty", "Nothing", Table::new(&["name"])).with_notes(["unseen"]),
        Section::new("lines", "Lines", [Block::Verbatim("\t```\n<b>\n".into())]),
    ]
}

#[test]
fn each_format_has_the_same_sections_and_keeps_text_as_text() {
    assert_eq!(
        text::render(&sections()),
        "Times of Vec<T>\n     time  name\n  ≥2.00 s  a|b `c` <d>\\n*e*\n  and 2 more\n\n\
         Lines\n\t```\n<b>\n"
    );
    assert_eq!(
        markdown::render(&sections()),
        "### Times of `Vec<T>`\n\n| time | name |\n| --: | --- |\n\
         | ≥2.00 s | `` a\\|b `c` <d>\\n*e* `` |\n\nand 2 more\n\n\
         ### Lines\n\n````text\n\t```\n<b>\n````\n"
    );
    let mut page = HtmlPage::default();
    page.add(&sections());
    let page = page.finish("");
    for wanted in [
        "<h2>Times of Vec&lt;T&gt;</h2>",
        "<td class=number data-value=2000000000>≥2.00 s</td><td>a|b `c` &lt;d&gt;\\n*e*</td>",
        "<pre>\t```\n&lt;b&gt;\n</pre>",
    ] {
        assert!(page.contains(wanted), "no {wanted} in {page}");
    }
    assert!(!page.contains("unused") && !page.contains("Nothing") && !page.contains("unseen"));
}

#[test]
fn markdown_finds_no_markup_link_or_mention_in_a_sentence() {
    for (sentence, wanted) in [
        ("`a <b>` took 3 s, in `c`.", "`a <b>` took 3 s, in `c`."),
        ("`a`b` took <i>3</i> s", "`` `a`b` `` took `<i>3</i>` s"),
        ("``a`` is slow", "``` ``a`` ``` is slow"),
        ("in `a`*b*", "in `a` `*b*`"),
        ("1. ask @a at https://b.example", "`1.` ask `@a` at `https://b.example`"),
        ("- [x](y)", "`-` `[x](y)`"),
    ] {
        let markdown = markdown::render(&[Section::lines("", [sentence.into()])]);
        assert_eq!(markdown.trim_end(), wanted);
    }
}

#[test]
fn one_long_name_leaves_a_table_of_text_within_its_width() {
    let mut table = Table::new(&[">self", "function", "~where"]);
    let name = |middle| format!("{}{middle}{}", "outer::".repeat(40), "::inner".repeat(40));
    for middle in ["Apple", "Pear"] {
        let phases = Cell::name("Instantiate 60%, Parse 30%, Emit 10%");
        table.row([Nanos::from_secs(1).into(), Cell::Text(name(middle)), phases]);
    }
    let text = text::render(&[Section::table("", "Functions", table)]);
    assert!(text.lines().all(|line| phasetop_text::text::width(line) <= 120), "{text}");
    assert!(
        text.contains("Apple") && text.contains("Pear") && text.ends_with("Instantiate 60%\n"),
        "{text}"
    );
}

#[test]
fn a_page_cuts_what_is_too_long_for_it_and_says_so() {
    let (line, mut table) = ("x".repeat(399) + "\n", Table::new(&["name"]));
    for _ in 0..20_000 {
        table.row([Cell::name(line.trim_end())]);
    }
    let mut page = HtmlPage::default();
    page.add(&[Section::new("lines", "Lines", [Block::Verbatim(line.repeat(30_000))])]);
    page.add(&[Section::table("names", "Names", table)]);
    page.add(&sections());
    let page = page.finish("");
    assert!(page.len() < 8_000_000 && page.contains("≥2.00 s"));
    assert!(page.contains("20,000 more lines do not fit") && page.matches("not fit").count() == 2);
}

#[test]
fn a_page_shows_the_names_in_a_sentence_as_code() {
    let mut page = HtmlPage::default();
    page.add(&[Section::lines("", ["`a<b>` is in `c`.".into(), "`a`b` is <i>".into()])]);
    let page = page.finish("");
    assert!(page.contains("<p><code>a&lt;b&gt;</code> is in <code>c</code>.</p>"), "{page}");
    assert!(page.contains("<p>`a`b` is &lt;i&gt;</p>"), "{page}");
}

#[test]
fn a_name_with_backticks_or_spaces_of_its_own_is_shown_without_its_quotes() {
    for name in ["type-checking `main`", "`anonymous namespace'::f", "a``b", " a ", "`"] {
        let sentence = format!("{} is slow, in `Emit`.", phasetop_text::text::quoted(name));
        let mut page = HtmlPage::default();
        page.add(&[Section::lines("", [sentence.clone()])]);
        let name = name.replace('\'', "&#x27;");
        let wanted = format!("<p><code>{name}</code> is slow, in <code>Emit</code>.</p>");
        assert!(page.body().contains(&wanted), "{}", page.body());
        assert_eq!(
            markdown::render(&[Section::lines("", [sentence.clone()])]).trim_end(),
            sentence
        );
    }
}

#[test]
fn a_small_share_has_one_mark() {
    let share = |part| Cell::share(Nanos(part), Nanos(1000), Quality::AtLeast).text();
    assert_eq!([1, 20].map(share), ["<1%", "≈2%"]);
}
