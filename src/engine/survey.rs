//! Judges a whole set of objects as one cluster.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;

use super::duplicates::Duplicates;
use super::{Judge, judged_under, triage};
use crate::index::{Index, View};
use crate::model::Text;
use crate::model::id::Id;
use crate::model::object::Object;
use crate::policy::tolerated::Fault;
use crate::policy::{Mode, exemption};
use crate::rules::context::Outcome;
use crate::rules::finding::{Finding, Severity, Unchecked};

#[derive(Debug, Default)]
pub struct Survey {
    pub findings: Vec<Finding>,
    /// With the exemption's reason.
    pub exempted: Vec<(Finding, Text)>,
    pub unchecked: Vec<Unchecked>,
    /// Those that the baseline tolerates.
    pub baselined: Vec<Finding>,
    /// Every fault, symptoms too, for writing a baseline.
    pub faults: Vec<Fault>,
}

/// Objects to judge as one cluster, over a context.
pub struct Scene<'a> {
    /// The root or group. Empty for plain files and for a live cluster.
    pub name: &'a str,
    pub below: Option<&'a View<'a>>,
    pub objects: &'a [Arc<Object>],
    pub paths: &'a [&'a Path],
    /// Picks the objects that are judged elsewhere.
    pub skip: &'a (dyn Fn(&Object) -> bool + Sync),
}

impl Survey {
    /// Keeps what concerns the objects that `is_reported` picks.
    pub fn retain(&mut self, is_reported: impl Fn(&Object) -> bool) {
        let concerns = |finding: &Finding| finding.exemptors.iter().any(|object| is_reported(object));
        self.findings.retain(concerns);
        self.baselined.retain(concerns);
        self.exempted.retain(|(finding, _)| concerns(finding));
        self.unchecked.retain(|unchecked| is_reported(&unchecked.object));
    }

    pub fn softened(&self) -> usize {
        self.findings.iter().filter(|finding| finding.softened).count()
    }

    pub fn merge(mut self, other: Survey) -> Survey {
        self.findings.extend(other.findings);
        self.baselined.extend(other.baselined);
        self.faults.extend(other.faults);
        self.exempted.extend(other.exempted);
        self.unchecked.extend(other.unchecked);
        self
    }
}

impl Judge<'_> {
    /// Judges objects that may hold several definitions of one id. `paths` names their sources.
    pub fn survey(&self, objects: &[Arc<Object>], paths: &[&Path]) -> Survey {
        self.survey_scene(&Scene { name: "", below: None, objects, paths, skip: &|_| false })
    }

    pub fn survey_scene(&self, scene: &Scene) -> Survey {
        let index: Index = scene.objects.iter().cloned().collect();
        let view = scene.below.map_or_else(|| View::of(&index), |below| below.with(&index));
        let duplicates = Duplicates::among(scene.objects, &index, scene.paths);
        let ids: BTreeSet<_> =
            scene.objects.iter().filter(|object| !(scene.skip)(object)).map(|object| judged_under(object)).collect();
        ids.into_par_iter().map(|id| self.survey_one(&view, id, &duplicates, scene.name)).reduce(Survey::default, Survey::merge)
    }

    fn survey_one(&self, view: &View, id: &Id, duplicates: &Duplicates, scene: &str) -> Survey {
        let effective = self.effective(view, id);
        let mut outcome = Outcome::default();
        match duplicates.scenes(view, id) {
            Some(scenes) => scenes.iter().for_each(|scene| self.judge(&view.with(scene), id, &effective.settings, &mut outcome)),
            None => self.judge(view, id, &effective.settings, &mut outcome),
        }
        duplicates.report(view, id, &effective.settings, &mut outcome);

        let Outcome { mut findings, mut unchecked } = outcome;
        let mut seen = HashSet::default();
        findings.retain(|finding| {
            seen.insert((
                finding.identity(),
                finding.at.object.meta.origin.0.map(|origin| origin.digest),
                finding.at.pointer.clone(),
            ))
        });
        unchecked.sort_by(|a, b| (a.rule.id, &a.object.meta.id).cmp(&(b.rule.id, &b.object.meta.id)));
        unchecked.dedup_by(|a, b| a.rule.is(b.rule) && a.object.meta.id == b.object.meta.id && a.reason == b.reason);

        let mut survey = Survey { unchecked, ..Survey::default() };
        for mut finding in findings {
            if finding.only_warns {
                finding.severity = Severity::Warning;
            }
            match exemption::apply(&mut finding, &effective.settings, self.world.now) {
                Some(reason) => survey.exempted.push((finding, reason)),
                None => {
                    survey.faults.push(Fault { root: scene.into(), identity: finding.identity(), magnitude: finding.magnitude });
                    if self.policy.baseline.covers_in(scene, &finding) { &mut survey.baselined } else { &mut survey.findings }
                        .push(finding);
                }
            }
        }
        triage::keep_causes(&mut survey.findings);
        triage::keep_causes(&mut survey.baselined);
        for finding in
            survey.findings.iter_mut().filter(|finding| finding.severity == Severity::Error && effective.mode != Mode::Enforce)
        {
            finding.severity = Severity::Warning;
            finding.softened = true;
        }
        survey
    }
}
