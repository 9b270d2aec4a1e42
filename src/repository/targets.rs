//! The workloads that autoscalers and budgets name, and where those may be that were not found.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::gap::Effect;
use super::reading::Decoded;
use super::skipped::{Reason, Skipped};
use crate::document::placeholders;
use crate::model::id::Id;
use crate::model::loaded::MissingTargetHint;
use crate::model::object::{Object, Spec};
use crate::text::Text;

pub struct Targets<'a> {
    /// Every workload by its name.
    workloads: HashMap<&'a Text, Vec<Placed<'a>>>,
    /// The names that something gives, each with the place of that.
    wanted: Vec<Placed<'a>>,
}

#[derive(Clone, Copy)]
struct Placed<'a> {
    id: &'a Id,
    home: &'a Decoded,
}

impl Placed<'_> {
    fn is_near(&self, wanted: &Placed) -> bool {
        std::ptr::eq(self.home, wanted.home) || self.home.root.is_none()
    }
}

impl<'a> Targets<'a> {
    pub fn of(decoded: &'a [Decoded]) -> Targets<'a> {
        let mut workloads = HashMap::<_, Vec<_>>::default();
        let mut wanted = Vec::new();
        for home in decoded {
            for object in &home.contents.objects {
                let id = &object.meta.id;
                if object.is_scalable() {
                    let named_alike = workloads.entry(&id.name).or_default();
                    named_alike.push(Placed { id, home });
                }
                wanted.extend(named_by(object).into_iter().map(|id| Placed { id, home }));
            }
        }
        Targets { workloads, wanted }
    }

    fn named_alike(&self, id: &Id) -> impl Iterator<Item = &Placed<'a>> {
        let named = self.workloads.get(&id.name).into_iter().flatten();
        named.filter(move |other| other.id.kind == id.kind)
    }

    fn definitions(&self, id: &Id) -> impl Iterator<Item = &Placed<'a>> {
        self.named_alike(id)
            .filter(move |other| other.id.may_share_namespace_with(id))
    }

    fn not_near(&self) -> impl Iterator<Item = &Placed<'a>> {
        let is_near = |target: &Placed| self.definitions(target.id).any(|it| it.is_near(target));
        self.wanted.iter().filter(move |target| !is_near(target))
    }

    /// Those that their own file or root does not define. A plain file that does may be one that a root patches.
    pub fn missing(&self) -> Vec<&'a Id> {
        let is_own = |target: &&Placed| {
            let mut definitions = self.definitions(target.id);
            definitions.any(|it| std::ptr::eq(it.home, target.home))
        };
        let others = self.wanted.iter().filter(|target| !is_own(target));
        others.map(|target| target.id).collect()
    }

    /// Those that it would matter for `skipped` to define.
    pub fn missing_for(&self, skipped: &Skipped) -> Vec<&'a Id> {
        if skipped.why != Reason::Broken {
            return Vec::new();
        }
        // Plain files may define a target twice, so finding it elsewhere does not show that this was not the one.
        let matters = |target: &&Placed| {
            (skipped.root_id().is_none() && target.home.root.is_none())
                || self.definitions(target.id).next().is_none()
        };
        let targets = self.wanted.iter().filter(matters);
        targets.map(|target| target.id).collect()
    }

    pub fn hints(&self, skipped: &[Skipped]) -> BTreeMap<Id, MissingTargetHint> {
        let all = self.workloads.values().flatten();
        let unsettled: Vec<_> = all.filter(|each| has_placeholder(each.id)).collect();
        let hint = |target: &Placed| {
            let id = target.id;
            if let Some(place) = unread_place_of(target, skipped) {
                return Some(MissingTargetHint::Unread(place.into()));
            }
            let may_be_it = |other: &&Placed| {
                other.is_near(target)
                    && other.id.kind == id.kind
                    && placeholders::may_become(&other.id.name, &id.name)
            };
            if has_placeholder(id) || unsettled.iter().any(may_be_it) {
                let place = "a manifest whose placeholders are yet to be filled in";
                return Some(MissingTargetHint::Unread(place.into()));
            }
            let others = self.named_alike(id);
            let others = others.filter(|other| !other.id.may_share_namespace_with(id));
            let other = others.max_by_key(|other| other.is_near(target))?;
            Some(MissingTargetHint::Namespace(other.id.namespace.clone()))
        };
        self.not_near()
            .filter_map(|target| Some((target.id.clone(), hint(target)?)))
            .collect()
    }
}

fn named_by(object: &Object) -> Vec<&Id> {
    match &object.spec {
        Spec::Autoscaler(autoscaler) => vec![&autoscaler.target],
        Spec::HttpScaler(scaler) => vec![&scaler.target],
        Spec::Budget(budget) => budget.consumers.keys().collect(),
        Spec::Workload(workload) => workload.template_from.as_deref().into_iter().collect(),
        _ => Vec::new(),
    }
}

fn has_placeholder(id: &Id) -> bool {
    placeholders::is_in(&id.name) || placeholders::is_in(&id.namespace)
}

fn unread_place_of(target: &Placed, skipped: &[Skipped]) -> Option<String> {
    if let Some(root) = &target.home.root
        && root.gaps.iter().any(|gap| gap.effect != Effect::None)
    {
        let root = root.id.name();
        return Some(format!("the part of {root} that was not rendered"));
    }
    let holders = skipped.iter().filter(|each| each.why != Reason::SwitchedOn);
    let holders = holders.filter(|each| each.may_define(target.id));
    // A file's text says more than a deployer's name does.
    let holder = holders.min_by_key(|each| each.why == Reason::NotHere)?;
    Some(format!("{}, which was not read", holder.error.file))
}
