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
use crate::model::object::Object;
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
    pub skip: &'a (dyn Fn(&Arc<Object>) -> bool + Sync),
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
        }
        certainty::soften(&mut reported.findings, scope.sources);
        self.apply_policy(reported, &effective, Baselined::Hide)
    }
}
