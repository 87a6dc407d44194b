//! The limits of the process's control groups, which is how containers set theirs.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use phasetop_ledger::{Bytes, Nanos};

/// Version 1 writes "no limit" on memory as a number just under 2^63.
const UNLIMITED: u64 = 1 << 60;

fn read(file: &Path) -> Option<String> {
    std::fs::read_to_string(file).ok()
}

fn own_groups() -> String {
    read(Path::new("/proc/self/cgroup")).unwrap_or_default()
}

/// The folder of each group that may set a limit with this controller, and whether it is of version 2.
/// Any group above the process's may. Inside a container only the top one is seen.
fn folders<'a>(groups: &'a str, controller: &'a str) -> impl Iterator<Item = (PathBuf, bool)> + 'a {
    let of_each_line =
        groups.lines().filter_map(move |line| {
            let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
            let is_version_2 = controllers.is_empty();
            let top = match is_version_2 {
                true => "",
                false => controllers.split(',').find(|one| *one == controller)?,
            };
            let above = Path::new(group.trim_start_matches('/')).ancestors();
            Some(above.map(move |group| {
                (Path::new("/sys/fs/cgroup").join(top).join(group), is_version_2)
            }))
        });
    of_each_line.flatten()
}

/// As it was when first asked for.
pub fn memory_limit() -> Option<Bytes> {
    static LIMIT: LazyLock<Option<Bytes>> = LazyLock::new(|| tightest(&own_groups(), read));
    *LIMIT
}

fn tightest(groups: &str, read: impl Fn(&Path) -> Option<String>) -> Option<Bytes> {
    let limits = folders(groups, "memory").filter_map(|(folder, is_version_2)| {
        let file = if is_version_2 { "memory.max" } else { "memory.limit_in_bytes" };
        read(&folder.join(file))?.trim().parse().ok()
    });
    limits.filter(|&limit| limit < UNLIMITED).min().map(Bytes)
}

/// The tightest limit on CPU time.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CpuQuota {
    pub millicores: u32,
    /// The group's file that says for how long it has been throttled.
    statistics: PathBuf,
}

impl CpuQuota {
    pub fn of_this_process() -> Option<Self> {
        Self::tightest(&own_groups(), read)
    }

    fn tightest(groups: &str, read: impl Fn(&Path) -> Option<String>) -> Option<Self> {
        let quotas = folders(groups, "cpu").filter_map(|(folder, is_version_2)| {
            let text = match is_version_2 {
                true => read(&folder.join("cpu.max"))?,
                false => {
                    read(&folder.join("cpu.cfs_quota_us"))?
                        + &read(&folder.join("cpu.cfs_period_us"))?
                }
            };
            // No quota is written as `max`, or as -1.
            let mut numbers = text.split_whitespace().map(|number| number.parse::<u64>().ok());
            let millicores = numbers.next()??.saturating_mul(1000).checked_div(numbers.next()??)?;
            Some(Self {
                millicores: millicores.try_into().ok()?,
                statistics: folder.join("cpu.stat"),
            })
        });
        quotas.min()
    }

    pub fn throttled(&self) -> Option<Nanos> {
        throttled_in(&read(&self.statistics)?)
    }
}

fn throttled_in(statistics: &str) -> Option<Nanos> {
    statistics.lines().find_map(|line| match line.split_once(' ')? {
        ("throttled_usec", micros) => Some(Nanos(micros.parse::<u64>().ok()?.saturating_mul(1000))),
        ("throttled_time", nanos) => nanos.parse().ok().map(Nanos),
        _ => None,
    })
}

#[test]
fn a_quota_and_its_throttling_are_read_in_both_versions() {
    let read = |file: &Path| {
        Some(String::from(match file.strip_prefix("/sys/fs/cgroup").ok()?.to_str()? {
            "ci/job/cpu.max" => "max 100000\n",
            "ci/cpu.max" => "150000 100000\n",
            "cpu/cpu.cfs_quota_us" => "50000\n",
            "cpu/cpu.cfs_period_us" => "100000\n",
            _ => return None,
        }))
    };
    let quotas = ["0::/ci/job\n", "3:cpu,cpuacct:/docker/abc\n", "0::/\n"]
        .map(|groups| CpuQuota::tightest(groups, read));
    assert_eq!(
        quotas.map(|quota| quota.map(|quota| quota.millicores)),
        [Some(1500), Some(500), None]
    );
    let statistics =
        ["nr_throttled 3\nthrottled_usec 7\n", "nr_throttled 3\nthrottled_time 7000\n"];
    assert_eq!(statistics.map(throttled_in), [Some(Nanos(7000)); 2]);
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
