//! Gives each span its phase and function, by the producer's rule and the user's choices.

use foldhash::{HashMap, HashSet};
use phasetop_ledger::import::ImportMethod;
use phasetop_text::own_trace::FUNCTION_CATEGORY;

use super::label::{ArgumentsId, LabelText, SpanLabels};
use super::producers::{GeneralRule, NameSource, NamingRule, OWN_EXPORT, Producer, Spelling};
use super::spelling::{Demangler, spell};
use super::thread::UnnamedSpan;
use crate::options::{EventField, ImportOptions};
use crate::spans::{ImportedJob, ImportedSpan, Name, Names};

/// An argument's key, and how its value is spelled.
type ArgumentUse = (Name, Spelling);

/// The name that each list of arguments has been given, by the key and the spelling that were used.
/// It is kept from file to file, because spelling is slow and a build's files share most names.
#[derive(Default)]
pub struct SpellingCache {
    demangler: Demangler,
    keys: Names,
    /// By list. Most lists have only one use, and this is far quicker to read than a large map.
    first_uses: Vec<Option<(ArgumentUse, Option<Name>)>>,
    other_uses: HashMap<(ArgumentsId, ArgumentUse), Option<Name>>,
}

impl SpellingCache {
    pub fn new(demangler: Demangler) -> Self {
        Self { demangler, ..Self::default() }
    }
}

/// A [`NameSource`] whose texts have been interned.
#[derive(Clone, Copy)]
enum NamingPlan {
    Fixed(Option<Name>),
    Argument { key: Name, spelling: Spelling },
}

#[derive(Clone, Copy)]
enum LabelPlan {
    Work { phase: NamingPlan, function: NamingPlan, name: Option<Name> },
    CriticalStep(Name),
    Ignore,
}

/// Names the spans of one file.
pub struct SpanNamer<'a> {
    pub producer: Option<&'static Producer>,
    pub reading: ImportMethod,
    /// The steps of the critical path, if the file gives them.
    pub critical_path: Vec<ImportedJob>,
    plans: Vec<LabelPlan>,
    /// The functions that the file names with their scope.
    whole_names: HashSet<Name>,
    labels: &'a SpanLabels,
    cache: &'a mut SpellingCache,
    names: &'a mut Names,
}

impl<'a> SpanNamer<'a> {
    pub fn new<'s>(
        threads: impl Iterator<Item = &'s [UnnamedSpan]> + Clone,
        labels: &'a SpanLabels,
        is_own_export: bool,
        options: &ImportOptions,
        cache: &'a mut SpellingCache,
        names: &'a mut Names,
    ) -> Self {
        let texts = labels.texts_of_all();
        let producer = if is_own_export { Some(&OWN_EXPORT) } else { Producer::of(&texts) };
        let (rules, phase_from, function_from) = match producer {
            Some(producer) => {
                let rules = texts.iter().map(|&label| (producer.rule)(label)).collect();
                (rules, producer.phase_from, producer.function_from.into())
            }
            None => {
                let general = GeneralRule::of(&texts, labels, threads.clone());
                (general.rules, general.phase_from, general.function_from)
            }
        };
        let has_categories = texts.iter().any(|label| !label.cat.is_empty());
        let mut options = options.clone();
        // With names for functions, names would make poor phases.
        if options.function_from == Some(EventField::Name) && phase_from == "name" && has_categories
        {
            options.phase_from.get_or_insert(EventField::Category);
        }
        let reading = reading(producer, phase_from, function_from, &options);
        let (critical_path, plans, whole_names) = Default::default();
        let mut namer =
            Self { producer, reading, critical_path, plans, whole_names, labels, cache, names };
        for (rule, &label) in rules.into_iter().zip(&texts) {
            let plan = namer.plan(with_choices(rule, label, &options), label);
            namer.plans.push(plan);
        }
        if namer.plans.iter().any(|plan| plan.has_short_names()) {
            for span in threads.flatten() {
                if let LabelPlan::Work { function, .. } = namer.plans[span.label.index()]
                    && !function.is_short_name()
                    && let Some(name) = namer.resolve(function, span)
                {
                    namer.whole_names.insert(name);
                }
            }
        }
        namer
    }

    fn plan(&mut self, rule: NamingRule<'_>, label: LabelText<'_>) -> LabelPlan {
        match rule {
            NamingRule::Ignore => LabelPlan::Ignore,
            NamingRule::CriticalStep(step) => LabelPlan::CriticalStep(self.names.intern(step)),
            NamingRule::Work { phase, function } => {
                let may_lack_phase = matches!(phase, NameSource::Argument(..));
                let name = may_lack_phase.then(|| self.names.intern(label.name));
                let [phase, function] = [phase, function].map(|source| match source {
                    NameSource::Nothing => NamingPlan::Fixed(None),
                    NameSource::Text(text) => NamingPlan::Fixed(Some(self.names.intern(text))),
                    NameSource::Argument(key, spelling) => {
                        NamingPlan::Argument { key: self.cache.keys.intern(key), spelling }
                    }
                });
                LabelPlan::Work { phase, function, name }
            }
        }
    }

    /// `None` for a span that is not its thread's work.
    #[inline]
    pub fn name(&mut self, span: UnnamedSpan) -> Option<ImportedSpan> {
        let UnnamedSpan { start, end, .. } = span;
        match self.plans[span.label.index()] {
            LabelPlan::Work { phase, function: plan, name } => {
                let phase = self.resolve(phase, &span).or(name);
                let function = (self.resolve(plan, &span))
                    .filter(|name| !plan.is_short_name() || self.whole_names.contains(name));
                Some(ImportedSpan { start, end, phase, function })
            }
            LabelPlan::CriticalStep(step) => {
                self.critical_path.push(ImportedJob { name: step, start, end, needs: None });
                None
            }
            LabelPlan::Ignore => None,
        }
    }

    #[inline]
    fn resolve(&mut self, plan: NamingPlan, span: &UnnamedSpan) -> Option<Name> {
        let (key, spelling) = match plan {
            NamingPlan::Fixed(name) => return name,
            NamingPlan::Argument { key, spelling } => (key, spelling),
        };
        let list = span.arguments?;
        let SpellingCache { demangler, keys, first_uses, other_uses } = &mut *self.cache;
        let mut spelled = || {
            let key = keys.text(key);
            let (_, value) = self.labels.arguments(list).find(|&(own, _)| own == key)?;
            Some(self.names.intern(&spell(value, spelling, demangler)?))
        };
        if list.index() >= first_uses.len() {
            first_uses.resize(list.index() + 1, None);
        }
        let wanted = (key, spelling);
        match *first_uses[list.index()].get_or_insert_with(|| (wanted, spelled())) {
            (first, name) if first == wanted => name,
            _ => *other_uses.entry((list, wanted)).or_insert_with(spelled),
        }
    }
}

impl NamingPlan {
    fn is_short_name(self) -> bool {
        matches!(self, Self::Argument { spelling: Spelling::ShortName, .. })
    }
}

impl LabelPlan {
    fn has_short_names(self) -> bool {
        matches!(self, Self::Work { function, .. } if function.is_short_name())
    }
}

/// Applies `--phase-from` and `--function-from` to a producer's rule.
fn with_choices<'a>(
    rule: NamingRule<'a>,
    label: LabelText<'a>,
    options: &'a ImportOptions,
) -> NamingRule<'a> {
    let NamingRule::Work { mut phase, mut function } = rule else { return rule };
    let source = |field: &'a EventField| match field {
        EventField::Name => NameSource::Text(label.name),
        EventField::Category if label.cat.is_empty() => NameSource::Nothing,
        EventField::Category => NameSource::Text(label.cat),
        EventField::Argument(key) => NameSource::Argument(key, Spelling::Verbatim),
    };
    match &options.phase_from {
        // These stay as the first release read them: our own functions, and LLVM's `RunPass`.
        Some(EventField::Name) if label.cat == FUNCTION_CATEGORY || label.name == "RunPass" => {}
        Some(EventField::Name) if phase != NameSource::Text(label.name) => {
            phase = NameSource::Text(label.name);
            // A function that was taken from the name would only repeat the phase.
            if matches!(function, NameSource::Text(_)) {
                function = NameSource::Nothing;
            }
        }
        Some(field) if source(field) != NameSource::Nothing => phase = source(field),
        _ => {}
    }
    NamingRule::Work { phase, function: options.function_from.as_ref().map_or(function, source) }
}

fn reading(
    producer: Option<&Producer>,
    phase_from: &str,
    mut function_from: String,
    options: &ImportOptions,
) -> ImportMethod {
    if options.phase_from == Some(EventField::Name) && phase_from != "name" {
        function_from.truncate(if function_from.starts_with("args.") { usize::MAX } else { 0 });
    }
    let chosen = |field: &Option<EventField>| field.as_ref().map(EventField::to_string);
    ImportMethod {
        format: String::new(),
        producer: producer.map_or("", |producer| producer.name).into(),
        phase_from: chosen(&options.phase_from).unwrap_or(phase_from.into()),
        function_from: chosen(&options.function_from).unwrap_or(function_from),
    }
}
