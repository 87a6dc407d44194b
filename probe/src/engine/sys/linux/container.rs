//! The memory limit of the process's control group, which is how containers set theirs.

use std::path::Path;
use std::sync::LazyLock;

use phasetop_ledger::Bytes;

/// Version 1 writes "no limit" as a number just under 2^63.
const UNLIMITED: u64 = 1 << 60;

/// As it was when first asked for.
pub fn memory_limit() -> Option<Bytes> {
    static LIMIT: LazyLock<Option<Bytes>> = LazyLock::new(|| {
        tightest(&std::fs::read_to_string("/proc/self/cgroup").ok()?, |file| {
            std::fs::read_to_string(file).ok()
        })
    });
    *LIMIT
}

/// Any group above the process's may set the limit. Inside a container only the top one is seen.
fn tightest(groups: &str, read: impl Fn(&Path) -> Option<String>) -> Option<Bytes> {
    let files = groups.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (top, file) = match controllers {
            "" => ("/sys/fs/cgroup", "memory.max"),
            _ if controllers.split(',').any(|one| one == "memory") => {
                ("/sys/fs/cgroup/memory", "memory.limit_in_bytes")
            }
            _ => return None,
        };
        let above = Path::new(group.trim_start_matches('/')).ancestors();
        Some(above.map(move |group| Path::new(top).join(group).join(file)))
    });
    let limits = files.flatten().filter_map(|file| read(&file)?.trim().parse().ok());
    limits.filter(|&limit| limit < UNLIMITED).min().map(Bytes)
}

#[test]
fn the_tightest_limit_on_the_way_up_counts() {
    let files = [
        ("/sys/fs/cgroup/ci/job/memory.max", "max\n"),
        ("/sys/fs/cgroup/ci/memory.max", "1000\n"),
        ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "2000\n"),
        ("/sys/fs/cgroup/memory/free/memory.limit_in_bytes", "9223372036854771712\n"),
    ];
    let read = |file: &Path| {
        files.iter().find(|(name, _)| file == Path::new(name)).map(|(_, text)| text.to_string())
    };
    let groups = ["0::/ci/job\n", "5:cpu:/ci\n4:memory:/docker/abc\n0::/\n", "0::/other\n"];
    assert_eq!(
        groups.map(|groups| tightest(groups, read)),
        [Some(Bytes(1000)), Some(Bytes(2000)), None]
    );
    assert_eq!(tightest("4:memory:/free\n", |file| read(file).filter(|text| text.len() > 9)), None);
}
