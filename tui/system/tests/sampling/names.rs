//! Stacks are whole and rightly named, however the program was built, or else are marked as cut.

use object::{Object, ObjectSection};
use phasetop_system::stacks::{Method, StackFrame, Truncation};

use crate::rig::{Folder, METHODS, Program, RELEASE, Watch, names_in, source};

const NESTED: [&str; 5] =
    ["inlined_spin", "_ZN4work9innermostEv", "_ZN4work5outerEv", "main", "_start"];

fn assert_is_whole_with_lines(frames: &[StackFrame]) {
    assert_eq!(names_in("nested", frames), NESTED);
    assert_eq!((&frames[2].name[..], &frames[2].module[..]), ("call_back", "libcall.so"));
    let text = std::fs::read_to_string(source("nested.cpp")).unwrap();
    let line_of = |part| text.lines().position(|line| line.contains(part)).map(|at| at as u32 + 1);
    let lines = [0, 1, 3].map(|at| (frames[at].line, frames[at].is_inlined));
    let expected =
        [("the hot line", true), ("  inlined_spin();", false), ("call_back(innermost)", false)];
    assert_eq!(lines, expected.map(|(part, is_inlined)| (line_of(part), is_inlined)));
    assert_eq!(frames[0].file, Some(source("nested.cpp")));
}

#[test]
fn a_release_build_is_unwound_through_inlined_functions_and_libraries() {
    let folder = Folder::new();
    let program = Program::start(&folder.nested(RELEASE, RELEASE), &[]);
    for method in METHODS {
        let mut watch = Watch::of(&program, method);
        let (sample, frames) = watch.until_in("inlined_spin");
        assert_is_whole_with_lines(&frames);
        assert_eq!((sample.stack.cut, sample.is_blocked()), (None, false));
        assert_eq!(watch.notices, [""; 0]);
    }
}

#[test]
fn other_ways_to_build_a_program_give_the_same_stack() {
    let in_debug_frame = ["-fno-asynchronous-unwind-tables", "-fno-exceptions"];
    for flags in [&["-gz"][..], &["-gsplit-dwarf"], &["-no-pie"], &in_debug_frame] {
        let folder = Folder::new();
        let program = Program::start(&folder.nested(&[RELEASE, flags].concat(), RELEASE), &[]);
        assert_is_whole_with_lines(
            &Watch::of(&program, Method::Automatic).until_in("inlined_spin").1,
        );
    }
}

#[test]
fn a_separate_debug_file_is_read_unless_it_is_of_another_build() {
    let folder = Folder::new();
    let path = folder.nested(RELEASE, RELEASE);
    folder.run("objcopy", &["--only-keep-debug", "nested", "nested.debug"]);
    folder.run("objcopy", &["--strip-all", "--add-gnu-debuglink=nested.debug", "nested"]);
    let program = Program::start(&path, &[]);
    assert_is_whole_with_lines(&Watch::of(&program, Method::Automatic).until_in("inlined_spin").1);

    std::fs::rename(folder.scenes(RELEASE), folder.path("nested.debug")).unwrap();
    Watch::of(&program, Method::Automatic).until_in("nested+0x");
}

#[test]
fn a_package_of_split_units_is_found_beside_the_debug_file() {
    let folder = Folder::new();
    // The `dwp` of binutils knows only this version.
    let path = folder.nested(&[RELEASE, &["-gdwarf-4", "-gsplit-dwarf"]].concat(), RELEASE);
    folder.run("sh", &["-c", "mkdir .debug && dwp -o .debug/nested.dwp *.dwo && rm *.dwo"]);
    folder.run("objcopy", &["--only-keep-debug", "nested", ".debug/nested.debug"]);
    folder.run("objcopy", &["--strip-all", "--add-gnu-debuglink=.debug/nested.debug", "nested"]);
    let program = Program::start(&path, &[]);
    assert_is_whole_with_lines(&Watch::of(&program, Method::Automatic).until_in("inlined_spin").1);
}

#[test]
fn a_stripped_program_is_named_by_the_symbols_that_are_packed_into_it() {
    let folder = Folder::new();
    let path = folder.nested(&["-O2"], RELEASE);
    folder.run("objcopy", &["--only-keep-debug", "nested", "symbols"]);
    let packed = std::fs::File::create(folder.path("symbols.xz")).unwrap();
    let mut writer = lzma_rust2::XzWriter::new(packed, lzma_rust2::XzOptions::default()).unwrap();
    std::io::copy(&mut std::fs::File::open(folder.path("symbols")).unwrap(), &mut writer).unwrap();
    writer.finish().unwrap();
    folder.run("objcopy", &["--strip-all", "--add-section", ".gnu_debugdata=symbols.xz", "nested"]);
    let program = Program::start(&path, &[]);
    let frames = Watch::of(&program, Method::Automatic).until_in(NESTED[1]).1;
    assert_eq!(names_in("nested", &frames), NESTED[1..]);
}

#[test]
fn a_stripped_program_gives_the_offsets_of_its_functions_and_a_hint() {
    let folder = Folder::new();
    let path = folder.nested(RELEASE, RELEASE);
    let bytes = std::fs::read(&path).unwrap();
    let symbol = object::File::parse(&*bytes)
        .unwrap()
        .symbol_by_name(NESTED[1])
        .map(|symbol| object::ObjectSymbol::address(&symbol));
    folder.run("strip", &["nested"]);
    let program = Program::start(&path, &[]);
    let mut watch = Watch::of(&program, Method::Automatic);
    let (sample, frames) = watch.until_in("nested+0x");
    assert_eq!(frames[0].name, format!("nested+{:#x}", symbol.unwrap()));
    assert_eq!((&frames[1].name[..], sample.stack.cut), ("call_back", None));
    let hints = watch.symbolizer.take_hints();
    assert!(hints.iter().any(|hint| hint.starts_with("nested is stripped")), "{hints:?}");
}

#[test]
fn a_program_that_has_been_rebuilt_since_it_started_keeps_its_own_names() {
    let folder = Folder::new();
    let program = Program::start(&folder.nested(RELEASE, RELEASE), &[]);
    std::fs::rename(folder.scenes(RELEASE), folder.path("nested")).unwrap();
    assert_is_whole_with_lines(&Watch::of(&program, Method::Automatic).until_in("inlined_spin").1);
}

#[test]
fn missing_unwind_data_cuts_the_stack_and_marks_it() {
    let folder = Folder::new();
    let bare = ["-O2", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"];
    let program = Program::start(&folder.nested(RELEASE, &bare), &[]);
    let (sample, frames) = Watch::of(&program, Method::Automatic).until_in("inlined_spin");
    assert_eq!(
        (&frames.last().unwrap().name[..], sample.stack.cut),
        ("call_back", Some(Truncation::NoUnwindData))
    );
}

#[test]
fn damaged_unwind_data_and_debug_information_cut_the_stack_and_leave_the_symbols() {
    let folder = Folder::new();
    let whole = std::fs::read(folder.nested(RELEASE, RELEASE)).unwrap();
    let file = object::File::parse(&*whole).unwrap();
    for (section, is_cut) in [(".eh_frame", true), (".eh_frame_hdr", true), (".debug_info", false)]
    {
        let (start, len) = file.section_by_name(section).unwrap().file_range().unwrap();
        let mut damaged = whole.clone();
        // The header is spared, so that the damage is not seen at once.
        damaged[start as usize + 12..(start + len) as usize].fill(0xa5);
        std::fs::write(folder.path("damaged"), damaged).unwrap();
        folder.run("install", &["damaged", "nested"]);
        let program = Program::start(&folder.path("nested"), &[]);
        let is_in_program =
            |frames: &[StackFrame]| frames.iter().any(|frame| frame.name == NESTED[1]);
        let (sample, _) =
            Watch::of(&program, Method::Automatic).until(|_, frames| is_in_program(frames));
        assert_eq!(sample.stack.cut, is_cut.then_some(Truncation::NoUnwindData), "{section}");
    }
}

#[test]
fn a_signal_handler_is_unwound_into_the_code_that_it_interrupted() {
    let folder = Folder::new();
    let program = Program::start(&folder.scenes(RELEASE), &["handler"]);
    let mut watch = Watch::of(&program, Method::Automatic);
    let (sample, frames) =
        watch.until(|_, frames| frames.first().is_some_and(|frame| frame.name == "spin"));
    let expected = ["spin", "spin_for_ever", "handler", "raise_signal", "main", "_start"];
    assert_eq!((&names_in("scenes", &frames)[..], sample.stack.cut), (&expected[..], None));
}

#[test]
fn a_very_deep_stack_keeps_its_innermost_frames() {
    let folder = Folder::new();
    let program = Program::start(&folder.scenes(RELEASE), &["deep"]);
    for method in METHODS {
        let (sample, frames) = Watch::of(&program, method).until_in("spin");
        assert_eq!(
            (&frames.last().unwrap().name[..], sample.stack.cut),
            ("recurse", Some(Truncation::TooDeep))
        );
    }
}
