//! Replays every autoscaler on its own history, ranks them, and makes suggestions that fit together.

use std::collections::BTreeSet;

use indicatif::ProgressBar;
use serde::Serialize;
use serde_json::Value as Json;

use super::candidates::Candidates;
use super::chart::Chart;
use super::gates::Gates;
use super::load::Load;
use super::patch::Patch;
use super::replay::{Run, hundredths, replay};
use super::search::{Trial, Wanted, try_tuning};
use super::sizing::LEAST_FOR_A_MINIMUM;
use super::subject::Subject;
use super::suggest::advise;
use super::tuning::Tuning;
use super::workload::{ClaimedBudget, Options, SimulatedWorkload};
use crate::engine::Checker;
use crate::index::{Index, View};
use crate::model::autoscaler::Autoscaler;
use crate::model::id::Id;
use crate::model::object::Typed;
use crate::model::reading::Reading;
use crate::model::reference::Reference;
use crate::model::{Replicas, Seconds};
use crate::text::Text;

/// A maximum that is lowered to make room for others stays this many times the peak. The second is for a budget that is overspent even so.
const HEADROOMS: [f64; 2] = [1.5, 1.0];

const MOST_TURNS: usize = 4;

pub struct Member<'a> {
    pub autoscaler: Typed<'a, Autoscaler>,
    /// The error says why it cannot be replayed.
    pub load: Result<Load, String>,
}

pub struct Fleet<'a> {
    pub checker: Checker<'a>,
    pub view: &'a View<'a>,
    pub options: Options,
    pub gates: Gates,
}

/// The figures are null for an autoscaler that could not be replayed, and `note` says why.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub object: Reference,
    pub min_replicas: Replicas,
    pub max_replicas: Replicas,
    /// Any of `too small`, `flapping` and `idle`.
    pub troubles: Vec<&'static str>,
    pub share_at_maximum: Option<f64>,
    pub share_at_minimum: Option<f64>,
    pub direction_changes: Option<usize>,
    pub overloaded_seconds: Option<Seconds>,
    pub cpu_hours: Option<f64>,
    pub suggested: Option<Suggested>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip)]
    pub id: Id,
    #[serde(skip)]
    pub svg: String,
    /// The thresholds that it passes.
    #[serde(skip)]
    pub failures: Vec<String>,
    #[serde(skip)]
    badness: f64,
    /// The most replicas that it has a use for.
    #[serde(skip)]
    peak_replicas: Replicas,
    #[serde(skip)]
    lower_minimum: Option<Replicas>,
    /// Its budgets that have no room for its peak.
    #[serde(skip)]
    short_budgets: Vec<Text>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Suggested {
    pub min_replicas: Replicas,
    pub max_replicas: Replicas,
    pub cpu_hours: Option<f64>,
    pub direction_changes: usize,
    pub overloaded_seconds: Seconds,
    /// All that changes, under the names that `--set` takes.
    pub settings: Json,
    pub patches: Vec<Patch>,
    #[serde(skip)]
    pub in_words: String,
    #[serde(skip)]
    pub workload: SimulatedWorkload,
}

impl<'a> Fleet<'a> {
    /// Runs `work` on one autoscaler, with the `changed` objects in place of the fleet's own.
    fn with_subject<T>(
        &self,
        autoscaler: Typed<'a, Autoscaler>,
        changed: &Index,
        work: impl FnOnce(&Subject) -> T,
    ) -> T {
        let view = self.view.with(changed);
        let effective = self.checker.effective(&view, autoscaler.id());
        work(&Subject::new(
            self.checker,
            &view,
            autoscaler,
            &effective.settings,
            self.options,
        ))
    }

    /// Worst first.
    pub fn rows(&self, members: &[Member<'a>], suggests: bool, progress: &ProgressBar) -> Vec<Row> {
        progress.set_length(members.len() as u64 * if suggests { 2 } else { 1 });
        let mut rows: Vec<_> = progress
            .wrap_iter(members.iter())
            .map(|member| (self.row(member), member))
            .collect();
        rows.sort_by(|(a, _), (b, _)| {
            b.badness
                .total_cmp(&a.badness)
                .then_with(|| a.id.cmp(&b.id))
        });
        if suggests {
            self.suggest(&mut rows, progress);
        }
        rows.into_iter().map(|(row, _)| row).collect()
    }

    fn row(&self, member: &Member<'a>) -> Row {
        let autoscaler = member.autoscaler;
        let mut row = Row {
            object: Reference::to(autoscaler.object),
            min_replicas: autoscaler.min,
            max_replicas: autoscaler.max,
            troubles: Vec::new(),
            share_at_maximum: None,
            share_at_minimum: None,
            direction_changes: None,
            overloaded_seconds: None,
            cpu_hours: None,
            suggested: None,
            note: member.load.as_ref().err().cloned(),
            id: autoscaler.id().clone(),
            svg: String::new(),
            failures: Vec::new(),
            badness: -1.0,
            peak_replicas: 0,
            lower_minimum: None,
            short_budgets: Vec::new(),
        };
        if let Ok(load) = &member.load {
            self.with_subject(autoscaler, &Index::default(), |subject| {
                let run = replay(&subject.workload, load, "");
                row.add_figures(&run, self.gates);
                let start = Tuning::default();
                let runs = vec![Run {
                    timeline: Vec::new(),
                    ..run
                }];
                row.add_troubles(
                    Candidates::new(subject, &start, std::slice::from_ref(load), self.gates),
                    &Trial {
                        tuning: start.clone(),
                        runs,
                    },
                );
            });
        }
        row
    }

    /// One after the other, each beside the suggestions so far. So the worst get what room a budget has.
    fn suggest(&self, rows: &mut [(Row, &Member<'a>)], progress: &ProgressBar) {
        let (starts, mut layers) = self.room_given_up(rows);
        // A later row may free room that an earlier one lacked, so those that are held back get another turn.
        let mut is_due = vec![true; rows.len()];
        let mut changed = together(&layers);
        for _ in 0..MOST_TURNS {
            let mut has_changed = false;
            for (position, (row, member)) in rows.iter_mut().enumerate() {
                let (Ok(load), true) = (&member.load, is_due[position]) else {
                    continue;
                };
                let before = row.suggested.take().map(|it| it.settings);
                for id in layers[position].ids() {
                    changed.remove(id);
                }
                layers[position] = self.with_subject(member.autoscaler, &changed, |subject| {
                    let candidates = Candidates::new(
                        subject,
                        &starts[position],
                        std::slice::from_ref(load),
                        self.gates,
                    );
                    let tuning = row.add_suggestion(candidates);
                    is_due[position] = row.note.is_some() && !subject.workload.budgets.is_empty();
                    tuning
                        .map(|tuning| subject.tunable.layer(&tuning))
                        .unwrap_or_default()
                });
                for object in layers[position].objects() {
                    changed.insert(object.clone());
                }
                has_changed |= before.as_ref() != row.suggested.as_ref().map(|it| &it.settings);
                progress.inc(1);
            }
            if !has_changed {
                return;
            }
        }
    }

    /// An idle workload gives up room for another's peak, and any does in an overspent budget. Gives each row's change, and its changed objects.
    fn room_given_up(&self, rows: &[(Row, &Member<'a>)]) -> (Vec<Tuning>, Vec<Index>) {
        let short: BTreeSet<_> = rows
            .iter()
            .flat_map(|(row, _)| &row.short_budgets)
            .collect();
        let mut starts = vec![Tuning::default(); rows.len()];
        let mut layers: Vec<_> = rows.iter().map(|_| Index::default()).collect();
        for (round, headroom) in HEADROOMS.into_iter().enumerate() {
            let so_far = together(&layers);
            for (position, (row, member)) in rows.iter().enumerate() {
                // Less than a day may not show its peak.
                let is_long = |load: &Load| load.duration() >= LEAST_FOR_A_MINIMUM;
                if !member.load.as_ref().is_ok_and(is_long) {
                    continue;
                }
                let Some(given) = row.giving_room(headroom) else {
                    continue;
                };
                self.with_subject(member.autoscaler, &so_far, |subject| {
                    let budgets = &subject.workload.budgets;
                    let max = i128::from(starts[position].max.unwrap_or(row.max_replicas));
                    let is_overspent = budgets
                        .iter()
                        .any(|it| max * i128::from(it.per_replica) > it.available);
                    let is_wanted = round == 0
                        && row.troubles == ["idle"]
                        && budgets.iter().any(|it| short.contains(&it.name));
                    if (is_overspent || is_wanted) && !reads_a_queue(subject) {
                        layers[position] = subject.tunable.layer(&given);
                        starts[position] = given;
                    }
                });
            }
        }
        (starts, layers)
    }
}

fn together(layers: &[Index]) -> Index {
    layers.iter().flat_map(Index::objects).cloned().collect()
}

/// What a queue held depends on the pods that drained it, so its history says nothing about other settings.
fn reads_a_queue(subject: &Subject) -> bool {
    let triggers = subject.tunable.autoscaler.object.triggers();
    let mut triggers = triggers.into_iter().flat_map(|it| &it.list);
    !subject.workload.main_metric().is_cpu() && triggers.any(|it| it.reading == Reading::Backlog)
}

impl Row {
    fn add_figures(&mut self, run: &Run, gates: Gates) {
        let share = |is_there: &dyn Fn(Replicas) -> bool| {
            let syncs = run
                .timeline
                .iter()
                .filter(|sync| is_there(sync.replicas))
                .count();
            Some(hundredths(syncs as f64 / run.timeline.len().max(1) as f64))
        };
        self.share_at_maximum = share(&|replicas| replicas >= self.max_replicas);
        self.share_at_minimum = share(&|replicas| replicas <= self.min_replicas);
        self.direction_changes = Some(run.reversals);
        self.overloaded_seconds = Some(run.overloaded_seconds);
        self.cpu_hours = run.cpu_hours;
        self.failures = gates.failures(run);
        self.svg = Chart::small(run, self.max_replicas);
    }

    /// Too little room harms users, flapping harms them less, and idle pods only cost money.
    fn add_troubles(&mut self, candidates: Candidates, now: &Trial) {
        let workload = &candidates.subject.workload;
        let needed = candidates.lacking_maximum();
        let is_too_small = needed.is_some() || now.is_held_by_its_maximum();
        let swings = now.swings() as f64;
        let lower = candidates.with_lower_minimum(now);
        // From a lower minimum it may overshoot, which is of no use.
        let peak = lower.as_ref().unwrap_or(now).runs[0]
            .peak_replicas
            .min(now.runs[0].peak_replicas);
        self.peak_replicas = peak.max(candidates.replicas_for_the_peak().unwrap_or(0));
        self.lower_minimum = lower.as_ref().and_then(|lower| lower.tuning.min);
        let troubles = [
            (
                "too small",
                is_too_small.then(|| 3.0 + self.share_at_maximum.unwrap_or(0.0)),
            ),
            (
                "flapping",
                (now.swings() > now.usual_swings()).then(|| 2.0 + swings / (swings + 100.0)),
            ),
            ("idle", lower.map(|lower| 2.0 - lower.cost() / now.cost())),
        ];
        self.troubles = troubles
            .iter()
            .filter_map(|(name, badness)| badness.map(|_| *name))
            .collect();
        self.badness = troubles
            .iter()
            .filter_map(|(_, badness)| *badness)
            .fold(0.0, f64::max);
        let has_no_room = |budget: &&ClaimedBudget| {
            i128::from(needed.unwrap_or(0)) * i128::from(budget.per_replica) > budget.available
        };
        self.short_budgets = workload
            .budgets
            .iter()
            .filter(has_no_room)
            .map(|budget| budget.name.clone())
            .collect();
    }

    /// A maximum that is never used takes room in a budget. `None` if it has none to give.
    fn giving_room(&self, headroom: f64) -> Option<Tuning> {
        let min = self.lower_minimum.unwrap_or(self.min_replicas);
        let enough = ((self.peak_replicas as f64 * headroom).ceil() as Replicas).max(min + 1);
        (enough < self.max_replicas).then(|| Tuning {
            min: self.lower_minimum,
            max: Some(enough),
            ..Tuning::default()
        })
    }

    fn add_suggestion(&mut self, candidates: Candidates) -> Option<Tuning> {
        let subject = candidates.subject;
        self.note = None;
        if reads_a_queue(subject) {
            self.note =
                Some("no suggestion: a queue's length depends on the pods that drained it".into());
            return None;
        }
        let suggestion = advise(candidates, Wanted::Cure, &ProgressBar::hidden());
        let tuning = suggestion.tuning.over(candidates.start);
        let patches = subject.tunable.patches(&tuning);
        let is_short = candidates
            .lacking_maximum()
            .is_some_and(|needed| tuning.max < Some(needed) && tuning.request.is_none());
        let is_unguarded = tuning.max > Some(self.max_replicas) && subject.most_allowed().is_none();
        if is_short
            || is_unguarded
            || !suggestion.fits
            || (patches.is_empty() && !self.troubles.is_empty())
        {
            self.note = Some(suggestion.summary);
        }
        if patches.is_empty() {
            return None;
        }
        let trial = try_tuning(&candidates, tuning.clone());
        self.suggested = Some(Suggested {
            min_replicas: tuning.min.unwrap_or(self.min_replicas),
            max_replicas: tuning.max.unwrap_or(self.max_replicas),
            cpu_hours: trial.cpu_hours(),
            direction_changes: trial.reversals(),
            overloaded_seconds: trial.overloaded_seconds(),
            settings: subject.tunable.settings(&tuning),
            patches,
            in_words: subject.tunable.in_words(&tuning),
            workload: subject.tuned(&tuning),
        });
        Some(tuning)
    }
}
