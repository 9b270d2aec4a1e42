//! Turns the search's trials into a suggestion: one change to make, the other good trade-offs, or what would have to give.

use indicatif::ProgressBar;
use serde::Serialize;
use serde_json::Value as Json;

use super::candidates::Candidates;
use super::gates::Gates;
use super::load::Load;
use super::patch::Patch;
use super::replay::hundredths;
use super::search::{Search, Trial, Wanted, try_tuning};
use super::subject::Subject;
use super::tuning::Tuning;
use crate::model::{Replicas, Seconds};
use crate::rules::finding::Finding;
use crate::text::{self, count};

const NO_CHANGE_NEEDED: &str =
    "It does not flap under this load, and stays within its limits, so no change is needed.";
const NO_BUDGET: &str =
    "No budget is declared, so check that its dependencies can take more replicas.";

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Suggestion {
    pub summary: String,
    /// False if nothing that was tried passes the gates, the budgets and the rules.
    pub fits: bool,
    /// The suggested `behavior`. `None` if that is not to change.
    pub behavior: Option<Json>,
    /// The present settings, then the suggested ones, then other good ones.
    pub trade_offs: Vec<TradeOff>,
    /// What the rules still report after the change.
    pub remaining_findings: Vec<String>,
    /// Empty where no change is needed, or none helps.
    pub patches: Vec<Patch>,
    #[serde(skip)]
    pub tuning: Tuning,
    #[serde(skip)]
    is_steady_already: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TradeOff {
    /// `now`, `suggested`, `cheaper`, `steadier` or `less overload`.
    pub name: &'static str,
    pub settings: Json,
    #[serde(skip)]
    pub in_words: String,
    pub reversals: usize,
    pub overloaded_seconds: Seconds,
    pub peak_replicas: Replicas,
    pub pod_hours: f64,
    pub cpu_hours: Option<f64>,
}

impl Suggestion {
    /// The suggested settings.
    pub fn yaml(&self) -> String {
        let suggested = self.trade_offs.get(1).filter(|_| !self.patches.is_empty());
        suggested
            .and_then(|own| serde_saphyr::to_string(&own.settings).ok())
            .unwrap_or_default()
    }

    /// The trade-offs as a table. The first row is the heading.
    pub fn rows(&self) -> Vec<Vec<String>> {
        let has_cpu = self.trade_offs.iter().all(|own| own.cpu_hours.is_some());
        let heading = [
            "",
            "OVERLOADED",
            "DIRECTION CHANGES",
            if has_cpu { "CPU-HOURS" } else { "POD-HOURS" },
            "PEAK",
            "CHANGE",
        ];
        let row = |own: &TradeOff| {
            vec![
                own.name.into(),
                text::duration(own.overloaded_seconds),
                own.reversals.to_string(),
                format!("{:.1}", own.cpu_hours.unwrap_or(own.pod_hours)),
                own.peak_replicas.to_string(),
                own.in_words.clone(),
            ]
        };
        std::iter::once(heading.map(String::from).into())
            .chain(self.trade_offs.iter().map(row))
            .collect()
    }

    fn without_a_change(fits: bool, summary: String) -> Suggestion {
        Suggestion {
            summary,
            fits,
            ..Suggestion::default()
        }
    }
}

/// `start` is what `--set` has changed.
pub fn suggest(
    subject: &Subject,
    start: &Tuning,
    loads: &[Load],
    gates: Gates,
    progress: &ProgressBar,
) -> Suggestion {
    advise(
        Candidates::new(subject, start, loads, gates),
        Wanted::TradeOffs,
        progress,
    )
}

/// A higher maximum may let it flap, and a longer window may allow a lower minimum. Hence this order.
pub(super) fn advise(candidates: Candidates, wanted: Wanted, progress: &ProgressBar) -> Suggestion {
    let Candidates { subject, start, .. } = candidates;
    let roomy = candidates.with_room_for_the_peak();
    let steadied = steady(
        Candidates {
            start: &roomy,
            ..candidates
        },
        wanted,
        progress,
    );
    if !steadied.fits {
        return steadied;
    }
    let has_steadied = !steadied.trade_offs.is_empty();
    let before = try_tuning(
        &candidates,
        if has_steadied {
            steadied.tuning.clone()
        } else {
            roomy.clone()
        },
    );
    let lowered = candidates.with_lower_minimum(&before);
    let needed = candidates.lacking_maximum();
    let mut sentences = Vec::new();
    if let Some(needed) = needed {
        let max = before.tuning.max.unwrap_or(subject.tunable.autoscaler.max);
        let objections = subject.objections(&candidates.up_to(&before.tuning, needed));
        let obstacle = if max < needed {
            objections.first()
        } else {
            None
        };
        sentences.push(peak_needs(needed, obstacle));
    }
    if lowered.is_none() && roomy == *start {
        let summary = match sentences.pop() {
            Some(peak) if steadied.is_steady_already => {
                format!("No allowed change can carry the peak. {peak}")
            }
            _ => steadied.summary.clone(),
        };
        return Suggestion {
            summary,
            ..steadied
        };
    }
    if has_steadied {
        sentences.push(steadied.summary);
    } else if roomy != *start && subject.most_allowed().is_none() {
        sentences.push(NO_BUDGET.into());
    }
    if let Some(lowered) = &lowered {
        let saving = 100.0 * (1.0 - lowered.cost() / before.cost());
        sentences.push(format!(
            "A lower minimum costs {saving:.0}% less, with no more overload."
        ));
    }
    let now = try_tuning(&candidates, start.clone());
    of_change(
        subject,
        sentences.join(" "),
        &[("now", &now), ("suggested", &lowered.unwrap_or(before))],
    )
}

/// `shown` has the present settings, then the suggested ones, and then any others.
fn of_change(subject: &Subject, summary: String, shown: &[(&'static str, &Trial)]) -> Suggestion {
    let tuning = &shown[1].1.tuning;
    let line = |finding: &Finding| {
        format!(
            "{}[{}]: {}",
            finding.severity().word(),
            finding.rule,
            finding.message
        )
    };
    Suggestion {
        summary,
        fits: true,
        behavior: subject.tunable.settings(tuning).get("behavior").cloned(),
        trade_offs: shown
            .iter()
            .map(|(name, trial)| trade_off(subject, name, trial))
            .collect(),
        remaining_findings: subject.findings(tuning).iter().map(line).collect(),
        patches: subject.tunable.patches(tuning),
        tuning: tuning.clone(),
        is_steady_already: false,
    }
}

/// Searches for what stops the flapping and the overload, within every limit.
fn steady(mut candidates: Candidates, wanted: Wanted, progress: &ProgressBar) -> Suggestion {
    let Candidates {
        subject,
        start,
        gates,
        ..
    } = candidates;
    let before = try_tuning(&candidates, start.clone());
    let failures = |trial: &Trial| {
        trial
            .runs
            .iter()
            .flat_map(|run| gates.failures(run))
            .collect::<Vec<_>>()
    };
    let max = start.max.unwrap_or(subject.tunable.autoscaler.max);
    let is_within_limits = subject.objections(start).is_empty()
        && subject.most_allowed().is_none_or(|allowed| max <= allowed);
    let is_allowed = is_within_limits && failures(&before).is_empty();
    if is_allowed && before.cures(&before) {
        return Suggestion {
            patches: subject.tunable.patches(start),
            tuning: start.clone(),
            is_steady_already: true,
            ..Suggestion::without_a_change(true, NO_CHANGE_NEEDED.into())
        };
    }

    candidates.may_raise_maximum = before.is_held_by_its_maximum();
    let search = Search {
        candidates,
        before: &before,
        progress,
        wanted,
    };
    let mut trials = search.run();
    let Some(best) = trials.first().cloned() else {
        return Suggestion::without_a_change(
            false,
            format!(
                "Nothing fits. {}",
                what_forbids_everything(&search.candidates)
            ),
        );
    };
    if let missed @ [_, ..] = &failures(&best)[..] {
        let closest = match subject.tunable.in_words(&best.tuning) {
            words if words.is_empty() => "as it is now".into(),
            words => words,
        };
        let summary = format!(
            "Nothing fits. The closest ({closest}) still fails {}. {}",
            missed.join("; "),
            what_would_pass(&search.candidates, &best)
        );
        return Suggestion::without_a_change(false, summary);
    }
    if is_allowed
        && (best.tuning == *start
            || (wanted == Wanted::Cure && !best.cures(&before))
            || (before.is_no_worse_than(&best) || best.adds_overload_to(&before)))
    {
        let summary = format!(
            "Nothing that was tried does better within the limits. {}",
            what_holds_it_back(&search.candidates, &before)
        );
        return Suggestion::without_a_change(true, summary);
    }

    trials.retain(|trial| failures(trial).is_empty());
    let mut shown = vec![("now", &before), ("suggested", &best)];
    shown.extend(other_trade_offs(&trials, &best, &before));
    of_change(subject, summary(&search.candidates, &best, &before), &shown)
}

/// The best in each respect, if it beats the suggestion in that one and no trial that is shown is as good in all.
fn other_trade_offs<'t>(
    trials: &'t [Trial],
    best: &'t Trial,
    before: &Trial,
) -> Vec<(&'static str, &'t Trial)> {
    type Measure = fn(&Trial) -> f64;
    let measures: [(&str, Measure); 3] = [
        ("less overload", |trial| trial.overloaded_seconds() as f64),
        ("steadier", |trial| trial.reversals() as f64),
        ("cheaper", Trial::cost),
    ];
    // To be cheaper by being overloaded longer than today is no trade-off that anyone asked for.
    let bearable = before.overloaded_seconds().max(best.overloaded_seconds());
    let mut others = Vec::<(&str, &Trial)>::new();
    for (name, measure) in measures {
        let key = |trial: &Trial| (measure(trial), trial.cost(), trial.overloaded_seconds());
        let bearable = trials
            .iter()
            .filter(|trial| trial.overloaded_seconds() <= bearable);
        let least = bearable.reduce(|least, trial| {
            if key(trial) < key(least) {
                trial
            } else {
                least
            }
        });
        let is_news = |trial: &&Trial| {
            measure(trial) < measure(best)
                && !others
                    .iter()
                    .any(|(_, other)| other.is_no_worse_than(trial))
        };
        let least = least.filter(is_news);
        others.extend(least.map(|trial| (name, trial)));
    }
    others
}

fn trade_off(subject: &Subject, name: &'static str, trial: &Trial) -> TradeOff {
    TradeOff {
        name,
        settings: subject.tunable.settings(&trial.tuning),
        in_words: subject.tunable.in_words(&trial.tuning),
        reversals: trial.reversals(),
        overloaded_seconds: trial.overloaded_seconds(),
        peak_replicas: trial
            .runs
            .iter()
            .map(|run| run.peak_replicas)
            .max()
            .unwrap_or(0),
        pod_hours: hundredths(trial.pod_hours()),
        cpu_hours: trial.cpu_hours().map(hundredths),
    }
}

fn summary(candidates: &Candidates, best: &Trial, before: &Trial) -> String {
    let mut effects = Vec::new();
    if best.swings() < before.swings() {
        let effect = if best.swings() == 0 {
            "stops"
        } else {
            "lessens"
        };
        effects.push(format!(
            "{effect} the flapping ({}, from {})",
            count(best.reversals(), "direction change"),
            before.reversals()
        ));
    }
    if candidates.subject.most_allowed().is_some() {
        effects.push("stays within the budget".into());
    }
    if effects.is_empty() {
        effects.push("meets the thresholds and the rules".into());
    }
    let overload = if best.adds_overload_to(before) {
        "more overload under some load"
    } else {
        "no more overload"
    };
    let unit = if best.cpu_hours().is_some() {
        "CPU-hours"
    } else {
        "pod-hours"
    };
    let mut summary = format!(
        "This {} with {overload}, for {:+.1} {unit}.",
        effects.join(" and "),
        best.cost() - before.cost()
    );
    if best.is_held_by_its_maximum() {
        summary = format!("{summary} {}", what_holds_it_back(candidates, best));
    } else if let Some(why) = why_no_more_replicas(candidates, &best.tuning) {
        summary = format!("{summary} {why}");
    } else if best.tuning.max > Some(candidates.subject.tunable.autoscaler.max)
        && candidates.subject.most_allowed().is_none()
    {
        summary = format!("{summary} {NO_BUDGET}");
    }
    summary
}

/// `None` unless the maximum was lowered, and by a rule.
fn why_no_more_replicas(candidates: &Candidates, tuning: &Tuning) -> Option<String> {
    let subject = candidates.subject;
    let max = tuning
        .max
        .filter(|max| *max < subject.tunable.autoscaler.max)?;
    let objections = subject.objections(&candidates.up_to(tuning, max + 1));
    Some(format!(
        "With a maximum of {}, {}.",
        max + 1,
        objections.first()?.message
    ))
}

fn what_forbids_everything(candidates: &Candidates) -> String {
    let subject = candidates.subject;
    if let Some(budget) = subject
        .workload
        .budgets
        .iter()
        .find(|budget| budget.available < i128::from(budget.per_replica))
    {
        let others = match budget.available {
            ..0 => format!("already overspend it by {}", -budget.available),
            left => format!("leave {left}"),
        };
        return format!(
            "The other consumers of {} {others}, and one replica needs {}. Lower one of them, or raise the capacity.",
            budget.name, budget.per_replica
        );
    }
    let steadiest = Tuning {
        behavior: candidates.behaviors().pop().flatten(),
        ..candidates.start.clone()
    };
    match subject
        .objections(&candidates.with_fitting_maximum(&steadiest))
        .first()
    {
        Some(finding) => format!(
            "Every change leaves {}: {}; {}.",
            finding.rule, finding.message, finding.help
        ),
        None => "The declared budgets leave no room for a replica.".into(),
    }
}

fn what_would_pass(candidates: &Candidates, closest: &Trial) -> String {
    if closest.is_held_by_its_maximum() {
        return format!(
            "Loosen that threshold, or raise maxReplicas. {}",
            what_holds_it_back(candidates, closest)
        );
    }
    "Loosen that threshold, or try a higher minReplicas or a shorter --warm-up.".into()
}

fn what_holds_it_back(candidates: &Candidates, trial: &Trial) -> String {
    if !trial.is_held_by_its_maximum() {
        return "A higher minReplicas may help.".into();
    }
    let needed = candidates.replicas_needed(&trial.tuning);
    let objections = candidates
        .subject
        .objections(&candidates.up_to(&trial.tuning, needed));
    peak_needs(needed, objections.first())
}

/// `obstacle` is what a rule reports at that many replicas.
fn peak_needs(needed: Replicas, obstacle: Option<&Finding>) -> String {
    let obstacle = obstacle.map(|finding| format!(", but then {}", finding.message));
    format!(
        "The peak needs {}{}.",
        count(needed, "replica"),
        obstacle.unwrap_or_default()
    )
}
