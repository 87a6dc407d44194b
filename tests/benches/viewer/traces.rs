//! Writes traces in the form that clang gives them: in end order, with mangled names in the back end.

use std::fs::{self, File};
use std::io::{BufWriter, Result, Write};
use std::path::Path;

use fastrand::Rng;

const PASSES: [&str; 6] =
    ["SROAPass", "EarlyCSEPass", "InstCombinePass", "GVNPass", "SimplifyCFGPass", "DSEPass"];
const METADATA: &str = r#"{"ph":"M","pid":1,"name":"process_name","args":{"name":"clang"}}"#;

/// Writes one thread's spans. Each span lasts as long as those within it, and a little more.
struct Thread<'a, W> {
    out: &'a mut W,
    random: &'a mut Rng,
    id: usize,
    clock: u64,
}

impl<W: Write> Thread<'_, W> {
    fn span(
        &mut self,
        name: &str,
        detail: &str,
        within: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let start = self.clock;
        self.clock += 1;
        within(self)?;
        self.clock += self.random.u64(500..3000);
        let (id, length) = (self.id, self.clock - start);
        write!(
            self.out,
            r#"{{"pid":1,"tid":{id},"ph":"X","ts":{start},"dur":{length},"name":"{name}","args":{{"detail":"{detail}"}}}},"#
        )?;
        Ok(())
    }

    fn optimise(&mut self, symbol: &str) -> Result<()> {
        self.span("PassManager<Function>", symbol, |thread| {
            PASSES.iter().try_for_each(|pass| thread.span(pass, symbol, |_| Ok(())))
        })
    }

    /// A header always includes the same others, of which some have been included before.
    fn include(&mut self, header: u32, depth: u32) -> Result<()> {
        let path = format!(
            "/home/dev/project/libraries/part{:02}/include/header{header:04}.h",
            header % 40
        );
        self.span("Source", &path, |thread| {
            for child in (1..=4).filter(|_| depth < 5).map(|child| (header * 7 + child) % 3000) {
                if thread.random.u8(..100) < 40 {
                    thread.include(child, depth + 1)?;
                }
            }
            thread.span("ParseClass", &format!("project::Type{header:04}"), |_| Ok(()))
        })
    }

    fn instantiate(&mut self, argument: &str, depth: u32) -> Result<()> {
        let (event, member) =
            if depth < 2 { ("InstantiateFunction", "::insert") } else { ("InstantiateClass", "") };
        let name = format!(
            "project::detail::Table{depth}<{argument}, std::pair<int, {argument} *>>{member}"
        );
        self.span(event, &name, |thread| {
            if depth < 3 { thread.instantiate(argument, depth + 1) } else { Ok(()) }
        })
    }

    /// One in five of its templates and functions is its own, and the others are shared.
    fn compile(&mut self, file: u32) -> Result<()> {
        let item = |random: &mut Rng, index: u32| match index % 5 {
            0 => format!("Own{file:05}x{index:02}"),
            _ => format!("Shared{:05}", random.u32(..5000)),
        };
        self.span("Frontend", "", |thread| {
            for _ in 0..6 {
                let header = thread.random.u32(..300);
                thread.include(header, 0)?;
            }
            (0..35).try_for_each(|index| {
                let argument = format!("project::{}", item(thread.random, index));
                thread.instantiate(&argument, 0)
            })
        })?;
        self.span("Backend", "", |thread| {
            (0..25).try_for_each(|index| {
                let symbol =
                    format!("_ZN7project5TableINS_11{}EE6insertEPKcm", item(thread.random, index));
                thread.optimise(&symbol)?;
                thread.span("OptFunction", &symbol, |thread| {
                    thread.span("RunPass", "X86 DAG->DAG Instruction Selection", |_| Ok(()))
                })
            })
        })
    }
}

/// One trace, in which each function is optimised four times, at about 1 kB each time.
pub fn write_trace(path: &Path, functions: u32, threads: usize) -> Result<()> {
    let (mut out, mut random) = (BufWriter::new(File::create(path)?), Rng::with_seed(1));
    let mut clocks = vec![0; threads];
    write!(out, r#"{{"traceEvents":["#)?;
    for _ in 0..4 * functions {
        let (id, function) = (random.usize(..threads), random.u32(..functions));
        let mut thread = Thread { out: &mut out, random: &mut random, id, clock: clocks[id] };
        thread.optimise(&format!("_ZN5crate10item{function:06}Ev"))?;
        clocks[id] = thread.clock;
    }
    write!(out, "{METADATA}]}}")?;
    out.flush()
}

/// A build folder of about 100 kB a file, with about 8 compiled at a time.
pub fn write_folder(folder: &Path, files: u32) -> Result<()> {
    fs::create_dir_all(folder)?;
    let mut random = Rng::with_seed(1);
    for file in 0..files {
        let mut text = Vec::from(r#"{"traceEvents":["#);
        let mut thread = Thread { out: &mut text, random: &mut random, id: 1, clock: 0 };
        thread.span("ExecuteCompiler", "", |thread| thread.compile(file))?;
        let began = 1_700_000_000_000_000 + u64::from(file) * 150_000;
        write!(text, r#"{METADATA}],"beginningOfTime":{began}}}"#)?;
        fs::write(folder.join(format!("source{file:05}.cpp.json")), text)?;
    }
    Ok(())
}
