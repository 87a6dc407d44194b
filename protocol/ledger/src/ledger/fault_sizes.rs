//! Works out what each worker's page faults in one interval were worth.
//!
//! The system counts a small page, a huge page, and a run of pages of a mapped file as one fault each.
//! But it also tells how far the anonymous memory and the mapped files have risen, and the sizes lie
//! far apart. So this looks for a kind of fault for each count with which the counts add up to both.

use crate::Bytes;

const PAGE: f64 = 4096.0;
const HUGE_PAGE: f64 = 512.0 * PAGE;
/// What Linux usually maps around a fault in a file. It may be anything from a page to a huge one.
const FILE_RUN: f64 = 16.0 * PAGE;
/// Kinds that miss the rise by more than this share of it, and a huge page, are not believed. A few
/// small counts could otherwise add up to the right number of huge pages by chance.
const TOLERANCE: f64 = 0.05;
/// The two ends of a block of huge pages may take this many small ones.
const FAULTS_AT_ENDS: f64 = 1024.0;
/// The search changes the kinds of at most so many counts.
const MOST_CHANGES: usize = 64;

/// How RSS rose in an interval, and the page faults of the whole process in it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct FaultedRise {
    pub bytes: Bytes,
    /// The part that is mapped files. Where that is not known, all faults are worth the same.
    pub of_files: Option<Bytes>,
    pub faults: u64,
}

impl FaultedRise {
    /// The least that the faults have brought in, whether or not it stayed.
    pub fn touched(&self) -> Bytes {
        Bytes(self.faults).scaled(PAGE)
    }
}

/// The faults of one worker in one path.
#[derive(Clone, Copy, Debug)]
pub(super) struct FaultGroup {
    pub count: f64,
    /// It has been seen to give back what it takes.
    pub has_churned: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum FaultKind {
    Small,
    Huge,
    File,
    /// The page was given back within the interval.
    Freed,
}

/// The bytes that one fault of each group is worth. The last group must hold the faults that no
/// worker has reported.
pub(super) fn bytes_per_fault(rise: FaultedRise, groups: &[FaultGroup]) -> Vec<f64> {
    let all = rise.faults.max(1) as f64;
    let Some(of_files) = rise.of_files else {
        return vec![rise.bytes.0 as f64 / all; groups.len()];
    };
    let (anonymous, files) = ((rise.bytes - of_files).0 as f64, of_files.0 as f64);
    let (kinds, counts) = search(groups, anonymous, files, all);
    let [small, huge, file, _] = counts;
    let is_believed =
        misfit(counts, anonymous, files) <= TOLERANCE * (anonymous + files) + HUGE_PAGE;
    let (anonymous, others) = (anonymous + if file < 1.0 { files } else { 0.0 }, all - file);
    let scale = anonymous / (small * PAGE + huge * HUGE_PAGE).max(1.0);
    // Otherwise some group has faults of several kinds. What small pages do not explain then goes to
    // the groups whose counts would suit a block of huge pages, or else to all.
    let excess = (anonymous - others * PAGE).max(0.0);
    let suits = |group: &FaultGroup| {
        let beyond = group.count - excess / HUGE_PAGE;
        (-0.2 * group.count..=2.0 * FAULTS_AT_ENDS).contains(&beyond)
    };
    let members = || groups.iter().zip(&kinds);
    let suited = members().filter(|&(group, &kind)| kind != FaultKind::File && suits(group));
    let suited: f64 = suited.map(|(group, _)| group.count).sum();
    let worth = |(group, kind): (&FaultGroup, &FaultKind)| match kind {
        FaultKind::File => files / file.max(1.0),
        FaultKind::Small if is_believed => PAGE * scale,
        FaultKind::Huge if is_believed => HUGE_PAGE * scale,
        FaultKind::Freed if is_believed => 0.0,
        _ if excess == 0.0 || suited < 1.0 => anonymous / others.max(1.0),
        _ if suits(group) => PAGE + excess / suited,
        _ => PAGE,
    };
    members().map(worth).collect()
}

/// Starts with small pages for all, and keeps making the one change that helps the most. Gives each
/// group's kind, and the faults of each kind.
fn search(
    groups: &[FaultGroup],
    anonymous: f64,
    files: f64,
    all: f64,
) -> (Vec<FaultKind>, [f64; 4]) {
    use FaultKind::*;
    let (mut kinds, mut counts) = (vec![Small; groups.len()], [all, 0.0, 0.0, 0.0]);
    for _ in 0..MOST_CHANGES {
        // A change must explain more than the counts' own noise does.
        let mut least = misfit(counts, anonymous, files) - 0.01 * (anonymous + files) - PAGE;
        let mut best = None;
        for (position, group) in groups.iter().enumerate() {
            // Among threads that all free a part of what they take, none must be picked to free all.
            let may_be_freed = group.has_churned || group.count > 0.67 * all;
            for kind in [Small, Huge, File, Freed] {
                let mut changed = counts;
                changed[kinds[position] as usize] -= group.count;
                changed[kind as usize] += group.count;
                let misfit = misfit(changed, anonymous, files);
                // There are always a few unreported faults, so they are the last to be suspected.
                let doubt =
                    if position + 1 == groups.len() { 0.04 * (anonymous + files) } else { 0.0 };
                if misfit + doubt < least && (kind != Freed || may_be_freed) {
                    (least, best) = (misfit + doubt, Some((position, kind, changed)));
                }
            }
        }
        let Some((position, kind, changed)) = best else { break };
        (kinds[position], counts) = (kind, changed);
    }
    (kinds, counts)
}

/// By how many bytes so many faults of each kind miss the two rises.
fn misfit([small, huge, file, _]: [f64; 4], anonymous: f64, files: f64) -> f64 {
    let impossible = (files - file * HUGE_PAGE).max(file * PAGE - files).max(0.0);
    let unusual = (files - file * FILE_RUN).abs().min(files) / 50.0;
    (small * PAGE + huge * HUGE_PAGE - anonymous).abs() + impossible + unusual
}
