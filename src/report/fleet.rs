//! What the reports on a whole fleet show besides the findings: its autoscalers, budgets and exemptions.

use std::sync::Arc;

use foldhash::HashMap;

use crate::budgets::exemptions::Exemption;
use crate::budgets::in_clusters;
use crate::budgets::summary::{Clock, Summary};
use crate::engine::Checker;
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::loaded::LoadedSource;
use crate::model::measure::Measurements;
use crate::model::object::{Object, Spec};
use crate::repository::clusters::Clusters;
use crate::text::Text;

/// Everything that was read.
pub struct Fleet<'a> {
    /// A live cluster is one source.
    sources: &'a [LoadedSource],
    clock: Clock,
    measurements: Arc<Measurements>,
    /// The objects that are reported on.
    reported: Vec<&'a Arc<Object>>,
    /// Several roots may define one id.
    by_id: HashMap<&'a Id, Vec<&'a Object>>,
}

/// A budget's consumers in one cluster, and the roots for which they are the same.
pub struct SummaryIn {
    pub summary: Summary,
    pub roots: Vec<String>,
}

impl<'a> Fleet<'a> {
    pub fn of(sources: &'a [LoadedSource], checker: Checker) -> Fleet<'a> {
        let mut by_id = HashMap::<_, Vec<&Object>>::default();
        for object in sources.iter().flat_map(|source| &source.objects) {
            by_id.entry(&object.meta.id).or_default().push(object);
        }
        let reported = sources
            .iter()
            .filter(|source| !source.context)
            .flat_map(|source| &source.objects);
        Fleet {
            sources,
            clock: Clock::of(checker),
            measurements: checker.environment.measurements.clone(),
            reported: reported.collect(),
            by_id,
        }
    }

    /// The HPA that KEDA generates counts as its ScaledObject.
    pub fn autoscalers(&self) -> impl Iterator<Item = &'a Object> {
        let is_generated = |object: &Object| {
            let owner = object.meta.owner.as_deref();
            owner.is_some_and(|owner| {
                self.find(owner, object)
                    .is_some_and(Object::defines_scaling)
            })
        };
        let objects = self.reported.iter().copied().map(Arc::as_ref);
        objects.filter(move |object| object.defines_scaling() && !is_generated(object))
    }

    /// The definition of `id` in the same source as `beside`, or else the first.
    fn find(&self, id: &Id, beside: &Object) -> Option<&'a Object> {
        let source_of = |object: &Object| object.meta.origin.0.map(|origin| origin.source);
        let definitions = self.by_id.get(id)?;
        definitions
            .iter()
            .find(|other| source_of(other) == source_of(beside))
            .or(definitions.first())
            .copied()
    }

    /// From the object itself, or else its workload, its workload's pods or its namespace.
    pub fn label(&self, object: &Object, key: &str) -> Option<Text> {
        let workload = object.target().and_then(|target| self.find(target, object));
        let namespace = self.find(&kinds::NAMESPACE.id("", object.namespace()), object);
        let of_pods = workload.and_then(|workload| match &workload.spec {
            Spec::Workload(workload) => workload.pod.as_ref().map(|pod| &pod.labels),
            _ => None,
        });
        let of_namespace = namespace.and_then(|namespace| match &namespace.spec {
            Spec::Namespace(namespace) => Some(&namespace.labels),
            _ => None,
        });
        let of_workload = workload.and_then(|workload| workload.meta.labels.as_deref());
        let all = [
            object.meta.labels.as_deref(),
            of_workload,
            of_pods,
            of_namespace,
        ];
        all.into_iter()
            .flatten()
            .find_map(|labels| labels.get(key))
            .map(Text::from)
    }

    /// Roots are added up only where the rules add them up, so one budget may be here once for each environment.
    pub fn budgets(&self) -> Vec<SummaryIn> {
        let mut budgets = Vec::<SummaryIn>::new();
        for mut summary in in_clusters::budgets(&Clusters::of(self.sources), self.clock) {
            summary.add_measurement(&self.measurements);
            let roots = Vec::from_iter(summary.cluster.take().map(String::from));
            match budgets.iter_mut().rfind(|other| other.summary == summary) {
                Some(other) => other.roots.extend(roots),
                None => budgets.push(SummaryIn { summary, roots }),
            }
        }
        budgets.sort_by_key(|each| !each.summary.is_overspent());
        budgets
    }

    pub fn exemptions(&self) -> Vec<Exemption> {
        in_clusters::exemptions(self.sources, self.clock)
    }
}
