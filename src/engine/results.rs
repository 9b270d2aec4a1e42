//! Judges a whole set of objects as one cluster.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;

use super::checker::{Checker, judged_under};
use super::dedup;
use super::duplicates::Duplicates;
use crate::index::{Index, View};
use crate::model::id::Id;
use crate::model::object::Object;
use crate::policy::baseline::BaselineEntry;
use crate::policy::{Mode, exemption};
use crate::rules::context::Reported;
use crate::rules::finding::{Finding, Severity, Unchecked};
use crate::text::Text;

#[derive(Debug, Default)]
pub struct Results {
    pub findings: Vec<Finding>,
    /// With the exemption's reason.
    pub exempted: Vec<(Finding, Text)>,
    pub unchecked: Vec<Unchecked>,
    /// Those that the baseline tolerates.
    pub baselined: Vec<Finding>,
    /// Every fault, symptoms too, for writing a baseline.
    pub faults: Vec<BaselineEntry>,
}

/// Objects to judge as one cluster, over a context.
pub struct Scope<'a> {
    /// The root or group. Empty for plain files and for a live cluster.
    pub name: &'a str,
    pub below: Option<&'a View<'a>>,
    pub objects: &'a [Arc<Object>],
    pub paths: &'a [&'a Path],
    /// Picks the objects that are judged elsewhere.
    pub skip: &'a (dyn Fn(&Object) -> bool + Sync),
}

impl Results {
    /// Keeps what concerns the objects that `is_reported` picks.
    pub fn retain(&mut self, is_reported: impl Fn(&Object) -> bool) {
        let concerns = |finding: &Finding| finding.exemptable_on.iter().any(|object| is_reported(object));
        self.findings.retain(concerns);
        self.baselined.retain(concerns);
        self.exempted.retain(|(finding, _)| concerns(finding));
        self.unchecked.retain(|unchecked| is_reported(&unchecked.object));
    }

    pub fn softened(&self) -> usize {
        self.findings.iter().filter(|finding| finding.softened).count()
    }

    pub fn merge(mut self, other: Results) -> Results {
        self.findings.extend(other.findings);
        self.baselined.extend(other.baselined);
        self.faults.extend(other.faults);
        self.exempted.extend(other.exempted);
        self.unchecked.extend(other.unchecked);
        self
    }
}

impl Checker<'_> {
    /// Judges objects that may hold several definitions of one id. `paths` names their sources.
    pub fn check_objects(&self, objects: &[Arc<Object>], paths: &[&Path]) -> Results {
        self.check_scope(&Scope { name: "", below: None, objects, paths, skip: &|_| false })
    }

    pub fn check_scope(&self, scope: &Scope) -> Results {
        let index: Index = scope.objects.iter().cloned().collect();
        let view = scope.below.map_or_else(|| View::of(&index), |below| below.with(&index));
        let duplicates = Duplicates::among(scope.objects, &index, scope.paths);
        let ids: BTreeSet<_> =
            scope.objects.iter().filter(|object| !(scope.skip)(object)).map(|object| judged_under(object)).collect();
        ids.into_par_iter().map(|id| self.check_one(&view, id, &duplicates, scope.name)).reduce(Results::default, Results::merge)
    }

    fn check_one(&self, view: &View, id: &Id, duplicates: &Duplicates, scope: &str) -> Results {
        let effective = self.effective(view, id);
        let mut reported = Reported::default();
        match duplicates.scopes(view, id) {
            Some(scopes) => scopes.iter().for_each(|scope| self.check(&view.with(scope), id, &effective.settings, &mut reported)),
            None => self.check(view, id, &effective.settings, &mut reported),
        }
        duplicates.report(view, id, &effective.settings, &mut reported);

        let Reported { mut findings, mut unchecked } = reported;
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

        let mut results = Results { unchecked, ..Results::default() };
        for mut finding in findings {
            if finding.only_warns {
                finding.severity = Severity::Warning;
            }
            match exemption::apply(&mut finding, &effective.settings, self.environment.now) {
                Some(reason) => results.exempted.push((finding, reason)),
                None => {
                    results.faults.push(BaselineEntry {
                        root: scope.into(),
                        identity: finding.identity(),
                        magnitude: finding.magnitude,
                    });
                    if self.policy.baseline.covers_in(scope, &finding) { &mut results.baselined } else { &mut results.findings }
                        .push(finding);
                }
            }
        }
        dedup::keep_causes(&mut results.findings);
        dedup::keep_causes(&mut results.baselined);
        for finding in
            results.findings.iter_mut().filter(|finding| finding.severity == Severity::Error && effective.mode != Mode::Enforce)
        {
            finding.severity = Severity::Warning;
            finding.softened = true;
        }
        results
    }
}
