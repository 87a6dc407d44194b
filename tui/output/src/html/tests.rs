//! What can be checked without a browser. `.ci/page` checks the rest in one.

use phasetop_model::scripted;
use serde_json::Value;

use super::run_page::{pack, page};
use super::views;
use crate::document::Format;
use crate::report::{Contents, ReportPlan, Selection};

#[test]
fn names_are_never_markup() {
    let name = "</script><img/src=x/onerror='alert(1)'>\"&amp;<!--";
    let model = scripted::model(&[&format!("f:{name} p:{name} c:{name} 90 /p /f f:b p:B 5 /p /f")]);
    let page = page(&model, &Contents::default()).unwrap().0;
    assert!(page.contains("<li>The function <code>&lt;/script&gt;&lt;img/"), "{page}");
    assert!(!page.contains("<img") && !page.contains("<!--") && page.contains("&amp;amp;"));
    assert_eq!(page.matches("</script>").count(), page.matches("<script").count());
}

#[test]
fn a_page_that_is_too_large_keeps_its_longest_spans_and_marks_the_rest_as_thinned() {
    let mut random = fastrand::Rng::with_seed(1);
    let short: String =
        (0..5000).map(|_| format!("p:Lex {:.6} /p ", random.f64() / 10.0)).collect();
    let packed =
        pack(&scripted::model(&[&format!("{short} p:Link 80 /p")]), Default::default(), &[], 4000)
            .unwrap();
    assert!(packed.gzip.len() <= 4000 && packed.remark.unwrap().contains("shorter than"));
    let data: Value =
        serde_json::from_reader(flate2::read::GzDecoder::new(&packed.gzip[..])).unwrap();
    let worker = &data["timeline"]["workers"][0];
    let kept = worker["rows"][0]["durations"].as_array().unwrap();
    assert!((100..2000).contains(&kept.len()) && kept[kept.len() - 1] == 80_000_000);
    assert!(!worker["thinned"]["gaps"].as_array().unwrap().is_empty());
}

#[test]
fn a_finding_shows_a_name_with_backticks_as_it_is() {
    let model = scripted::model(&["f:check`main` p:Emit 90 /p /f f:b p:B 5 /p /f"]);
    let page = page(&model, &Contents::default()).unwrap().0;
    assert!(page.contains("<li>The function <code>check`main`</code> is"), "{page}");
}

#[test]
fn a_table_keeps_the_rows_that_lead_in_any_column() {
    let heavy: String = (0..700).map(|at| format!("f:heavy{at} p:Heavy{at} 10 /p /f ")).collect();
    let light = "f:often p:Often 0.001 /p /f ".repeat(3) + "f:light p:Light 0.001 /p /f";
    let model = scripted::model(&[&format!("f:outer {heavy} /f {light}")]);
    let listed = |top| {
        let selection = Selection { top, ..Selection::default() };
        let page = page(&model, &Contents { selection, ..Contents::default() }).unwrap().0;
        ["outer", "often", "light", "Often", "Light"].map(|name| {
            let cell = format!(">{name}</td>");
            page.split("<section id=\"slowest").next().unwrap().contains(&cell)
        })
    };
    assert_eq!(listed(None), [true, true, false, true, false]);
    assert_eq!(listed(Some(10))[..3], [false; 3]);
}

#[test]
fn a_list_that_would_take_too_long_says_how_to_get_it() {
    let model = scripted::model(&["f:a::b::f<int> 5 /f f:a::b::f<char> 5 /f f:a::c::g 1 /f"]);
    let contents = Contents::default();
    let plan = ReportPlan::new(&model, &contents, Format::Page).unwrap();
    let views = serde_json::to_value(views::all(&model, &plan, &plan.sections(), 5)).unwrap();
    let html = |kind: &str, group: &str| {
        let mut views = views.as_array().unwrap().iter();
        views.find(|it| it["kind"] == kind && it["group"] == group).unwrap()["html"].to_string()
    };
    assert!(html("templates", "nothing").contains("(2 of 2)"));
    assert!(html("all rows", "template").contains("a::b::f&lt;$&gt; ×2"));
    assert!(html("templates", "module").contains("--kind template --group module</code>"));
}
