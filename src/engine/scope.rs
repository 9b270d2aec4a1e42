//! Checks a whole set of objects as one cluster.

use std::sync::Arc;

use rayon::prelude::*;

use super::certainty;
use super::checker::Checker;
use super::duplicates::Duplicates;
use super::pipeline::Baselined;
use super::results::Results;
use crate::index::{Index, View};
use crate::model::id::Id;
use crate::model::loaded::LoadedSource;
use crate::model::object::{Object, Spec};
use crate::rules::finding::{Finding, Identity};
use crate::rules::reporter::Reported;

/// Objects to check as one cluster.
pub struct Scope<'a> {
    /// The root or group of roots. Empty for plain files and for a live cluster.
    pub name: &'a str,
    /// Objects that the rules may read, but that are not checked.
    pub below: Option<&'a View<'a>>,
    /// These may hold several definitions of one id.
    pub objects: &'a [Arc<Object>],
    /// What `lint` read the objects from.
    pub sources: &'a [LoadedSource],
    /// Picks the objects that are checked in another scope.
    pub skip: &'a (dyn Fn(&Object) -> bool + Sync),
}

impl<'a> Scope<'a> {
    /// These objects and no others.
    pub fn of(objects: &'a [Arc<Object>]) -> Scope<'a> {
        Scope {
            name: "",
            below: None,
            objects,
            sources: &[],
            skip: &|_| false,
        }
    }
}

impl Checker<'_> {
    pub fn check_scope(&self, scope: &Scope) -> Results {
        let index: Index = scope.objects.iter().cloned().collect();
        let view = match scope.below {
            Some(below) => below.with(&index),
            None => View::of(&index),
        };
        let duplicates = Duplicates::among(scope.objects, &index, scope.sources);
        let checked = scope
            .objects
            .iter()
            .filter(|object| !object.is_only_referenced() && !(scope.skip)(object));
        let mut ids: Vec<_> = checked.map(|object| object.checked_under()).collect();
        ids.par_sort_unstable();
        ids.dedup();
        ids.into_par_iter()
            .map(|id| self.check_each_definition(&view, id, &duplicates, scope))
            .reduce(Results::default, Results::merge)
    }

    fn check_each_definition(
        &self,
        view: &View,
        id: &Id,
        duplicates: &Duplicates,
        scope: &Scope,
    ) -> Results {
        let effective = self.effective(view, id);
        let mut reported = Reported::default();
        match duplicates.layers(view, id) {
            Some(layers) => {
                for layer in &layers {
                    self.check(&view.with(layer), id, &effective.settings, &mut reported);
                }
            }
            None => self.check(view, id, &effective.settings, &mut reported),
        }
        duplicates.report(view, id, &effective.settings, &mut reported);
        for finding in &mut reported.findings {
            finding.root = scope.name.into();
            if let Some(former) = former_identity(finding, scope.sources) {
                finding.former = Some(Box::new(former));
            }
        }
        certainty::soften(&mut reported.findings, scope.sources);
        self.apply_policy(reported, &effective, Baselined::Hide)
    }
}

fn former_identity(finding: &Finding, sources: &[LoadedSource]) -> Option<Identity> {
    let names = &LoadedSource::of(&finding.at.object, sources)?.former_names;
    if names.is_empty() {
        return None;
    }
    let stored = finding.stored_identity();
    let mut identity = stored.clone();
    if let Some(name) = names.get(&identity.owner.name) {
        identity.owner.name = name.clone();
    }
    // A subject is a container's name, or holds another object's as `KIND/NAME`, `NAME` or `NAME/METRIC`.
    let mut parts: Vec<_> = stored.subject.split('/').collect();
    for field in finding.fields() {
        let id = field.id();
        let position = if parts[0] == id.kind {
            1
        } else if matches!(
            field.object.spec,
            Spec::Vpa(_) | Spec::Quota(_) | Spec::DisruptionBudget(_)
        ) {
            0
        } else {
            continue;
        };
        if parts.get(position) == Some(&id.name.as_str())
            && let Some(name) = names.get(&id.name)
        {
            parts[position] = name;
        }
    }
    identity.subject = parts.join("/").into();
    Some(identity)
}
