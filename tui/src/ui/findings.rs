//! The findings that the screen shows. While a run moves, its figures change all the time, and a
//! finding near its threshold comes and goes. So a finding is taken in, dropped or overtaken only
//! once the change has lasted. A run that stands still has the findings of its report.

use std::time::Instant;

use phasetop_ledger::Nanos;
use phasetop_model::findings::{Finding, RuleId, findings_by_rule};
use phasetop_model::model::Model;
use phasetop_model::range::TimeRange;

use super::action::Playback;

/// While the run moves, the rules are tried this often,
const INTERVAL: Nanos = Nanos::from_secs(1);
/// but take at most this part of the time.
const TIME_SHARE: u32 = 20;
/// A finding is taken in, or dropped, once so many successive tries agree.
const AGREEING_TRIES: u8 = 3;
/// It overtakes another once it is this many times as heavy.
const OVERTAKING_FACTOR: f64 = 1.25;

#[derive(Clone, Debug)]
struct CountedFinding {
    rule: RuleId,
    finding: Finding,
    /// For a listed finding, how many successive tries have missed it. For the latest ones, how
    /// many have found it.
    tries: u8,
}

impl CountedFinding {
    fn is_same(&self, rule: RuleId, finding: &Finding) -> bool {
        self.rule == rule && self.finding.evidence.has_subject_of(&finding.evidence)
    }
}

/// What the rules were last tried on.
#[derive(Clone, Copy, Debug, PartialEq)]
struct RunMoment {
    now: Nanos,
    range: Option<TimeRange>,
    is_moving: bool,
    is_done: bool,
}

#[derive(Clone, Debug, Default)]
pub struct SteadyFindings {
    /// The strongest first.
    listed: Vec<CountedFinding>,
    latest: Vec<CountedFinding>,
    /// The last try, and from when on there is time for the next.
    last: Option<(RunMoment, Instant)>,
    has_line: bool,
}

impl SteadyFindings {
    pub fn listed(&self) -> impl ExactSizeIterator<Item = (RuleId, &Finding)> {
        self.listed.iter().map(|it| (it.rule, &it.finding))
    }

    /// Whether the screen has a line for findings. Once there has been one, the line stays until
    /// the run ends, so that the view below it does not jump.
    pub fn has_line(&self) -> bool {
        self.has_line
    }

    /// Tries the rules on the run, if that is due, and says whether it was.
    pub fn observe(&mut self, model: &Model, playback: Playback) -> bool {
        let (speed, is_playing) = match playback {
            Playback::Live { .. } => (1.0, true),
            Playback::Replay { speed, is_playing, .. } => (speed, is_playing),
        };
        let (now, range, is_done) = (model.now(), model.range(), model.is_done);
        let is_past_range = range.is_some_and(|it| it.until().is_some()) && !model.awaits_range();
        let is_moving = is_playing && !is_done && !is_past_range;
        let (moment, start) = (RunMoment { now, range, is_moving, is_done }, Instant::now());
        let interval = INTERVAL.scaled(speed);
        let goes_on =
            |(last, _): &(RunMoment, _)| is_moving && last.range == range && last.now <= now;
        match self.last.filter(goes_on) {
            _ if self.last.is_some_and(|(last, _)| last == moment) => return false,
            Some((last, due)) if now - last.now < interval || start < due => return false,
            Some(_) => self.follow(findings_by_rule(model)),
            // What stands out in a run's first moments rarely lasts.
            None if is_moving && now < interval + interval => self.start_with(Vec::new()),
            None => self.start_with(findings_by_rule(model)),
        }
        self.last = Some((moment, start + start.elapsed() * TIME_SHARE));
        self.has_line = !self.listed.is_empty() || self.has_line && !is_done;
        true
    }

    fn start_with(&mut self, found: Vec<(RuleId, Finding)>) {
        let counted = |(rule, finding)| CountedFinding { rule, finding, tries: 0 };
        (self.listed, self.latest) = (found.into_iter().map(counted).collect(), Vec::new());
    }

    fn follow(&mut self, found: Vec<(RuleId, Finding)>) {
        let earlier = std::mem::take(&mut self.latest);
        for listed in &mut self.listed {
            listed.tries += 1;
        }
        for (rule, finding) in found {
            let before = earlier.iter().find(|it| it.is_same(rule, &finding));
            let tries = before.map_or(1, |it| it.tries.saturating_add(1));
            // A deadlock, whose weight is infinite, does not pass by itself.
            let has_lasted = tries >= AGREEING_TRIES || finding.weight.is_infinite();
            let fresh = CountedFinding { rule, finding: finding.clone(), tries: 0 };
            match self.listed.iter_mut().find(|it| it.rule == rule) {
                Some(listed) if has_lasted || listed.is_same(rule, &finding) => *listed = fresh,
                None if has_lasted => self.listed.push(fresh),
                _ => {}
            }
            self.latest.push(CountedFinding { rule, finding, tries });
        }
        self.listed.retain(|listed| listed.tries < AGREEING_TRIES);
        for at in 1..self.listed.len() {
            let weight = self.listed[at].finding.weight;
            let is_overtaken = |it: &CountedFinding| weight > it.finding.weight * OVERTAKING_FACTOR;
            if let Some(place) = self.listed[..at].iter().position(is_overtaken) {
                self.listed[place..=at].rotate_right(1);
            }
        }
    }
}

#[test]
fn the_leading_finding_changes_only_for_a_lasting_and_clear_reason() {
    use phasetop_model::findings::Evidence;

    // Each try is a list of findings. A letter in lower case is another subject of the same rule.
    let leaders = |tries: &[&[(char, f64)]]| {
        let mut steady = SteadyFindings::default();
        let finding = |&(name, weight): &(char, f64)| {
            let (text, evidence) = (name.into(), Evidence::Resource(name.into()));
            let rule = RuleId(name.to_ascii_uppercase() as usize);
            (rule, Finding { text, pieces: Vec::new(), weight, evidence })
        };
        String::from_iter(tries.iter().map(|found| {
            steady.follow(found.iter().map(finding).collect());
            steady.listed().next().map_or("-".into(), |(_, finding)| finding.text.clone())
        }))
    };
    let (a, other_a) = (&[('A', 0.4)][..], &[('a', 0.4)][..]);
    assert_eq!(leaders(&[a, a, &[], a, &[], a, a]), "-------");
    assert_eq!(leaders(&[a, a, a, &[], &[], a, &[], &[], &[]]), "--AAAAAA-");
    assert_eq!(leaders(&[a, a, a, other_a, a, other_a, other_a, other_a]), "--AAAAAa");
    let (close, clear) = (&[('B', 0.45), ('A', 0.4)][..], &[('B', 0.6), ('A', 0.4)][..]);
    assert_eq!(leaders(&[a, a, a, close, close, close, close, clear, close]), "--AAAAABB");
    assert_eq!(leaders(&[a, a, a, &[('D', f64::INFINITY)]]), "--AD");
}
