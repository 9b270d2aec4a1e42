//! What an admission request asks to change.

use std::sync::Arc;

use kube::core::admission::{AdmissionRequest, Operation};

use crate::cluster::cache::Cache;
use crate::model::decode::{self, Provenance};
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::{Object, Spec, Typed};
use crate::model::raw::RawObject;
use crate::model::workload::{self, Workload};
use crate::policy::User;
use crate::text::Text;

pub type Request = AdmissionRequest<RawObject>;

#[derive(Debug)]
pub struct Write {
    /// `None` for a create.
    pub old: Option<Arc<Object>>,
    pub new: Arc<Object>,
    pub user: User,
    pub field_manager: Text,
    pub dry_run: bool,
    /// Through the `/scale` subresource.
    pub through_scale: bool,
    /// Empty for a create.
    pub replaces_version: Text,
}

impl Write {
    /// `None` for a request that is never judged.
    pub fn of(request: &Request, cache: &Cache) -> Result<Option<Write>, String> {
        match (request.sub_resource.as_deref().unwrap_or_default(), &request.operation) {
            ("", Operation::Create | Operation::Update) => Write::to_object(request),
            ("scale", Operation::Update) => Ok(Write::to_scale(request, cache).filter(Write::is_manual_scale)),
            _ => Ok(None),
        }
    }

    /// A Scale holds only the count, so the rest of the workload comes from the cache.
    fn to_scale(request: &Request, cache: &Cache) -> Option<Write> {
        let kind =
            kinds::ALL.iter().find(|kind| kind.group == request.resource.group && kind.plural == request.resource.resource)?;
        let workload = cache.0.read().index.get(&kind.id(request.namespace.as_deref()?, &request.name))?.clone();
        let at = |scale: &RawObject| {
            let mut object = Object::clone(&workload);
            let Spec::Workload(spec) = &mut object.spec else { return None };
            // The field is omitted when it is 0.
            spec.replicas = Some(scale.node.at(&["spec", "replicas"]).int().ok()?.unwrap_or(0));
            Some(Arc::new(object))
        };
        let old = request.old_object.as_ref().and_then(at).unwrap_or(workload.clone());
        Some(Write { through_scale: true, ..Write::new(request, Some(old), at(request.object.as_ref()?)?) })
    }

    fn to_object(request: &Request) -> Result<Option<Write>, String> {
        let decode = |raw: Option<&RawObject>, field: &str| {
            let node = &raw.ok_or_else(|| format!("the request has no {field}"))?.node;
            let decoded = decode::object(node, request.namespace.as_deref().unwrap_or_default(), Provenance::Cluster);
            decoded.map(|object| object.map(Arc::new)).map_err(|mismatch| format!("in its {field}, {}", mismatch.describe(node)))
        };
        let not_intercepted = |id: &Id| kinds::REPLICA_SET.is(id) || kinds::JOB.is(id);
        let Some(new) =
            decode(request.object.as_ref(), "object")?.filter(|new| !new.meta.deleting && !not_intercepted(&new.meta.id))
        else {
            return Ok(None);
        };
        let old = if request.operation == Operation::Update { decode(request.old_object.as_ref(), "oldObject")? } else { None };
        Ok(Some(Write::new(request, old, new)))
    }

    fn new(request: &Request, old: Option<Arc<Object>>, new: Arc<Object>) -> Write {
        let options = request.options.as_ref().map(|options| &options.0);
        Write {
            old,
            through_scale: false,
            new,
            user: User {
                name: request.user_info.username.clone().unwrap_or_default(),
                groups: request.user_info.groups.clone().unwrap_or_default(),
            },
            field_manager: options.and_then(|options| options["fieldManager"].as_str()).unwrap_or_default().into(),
            dry_run: request.dry_run,
            replaces_version: request.old_object.as_ref().map(RawObject::version).unwrap_or_default(),
        }
    }

    pub fn is_by_a_controller(&self) -> bool {
        let is_named = |name: &str| {
            ["keda", "flagger", "argo-rollouts", "kube-controller-manager"].iter().any(|controller| name.contains(controller))
        };
        let user = &self.user.name;
        is_named(&self.field_manager)
            || (user.starts_with("system:") && is_named(user))
            || user.starts_with("system:serviceaccount:kube-system:")
    }

    pub fn is_manual_scale(&self) -> bool {
        let replicas = |object| Typed::<Workload>::of(object)?.replicas;
        self.old.as_ref().is_some_and(|old| replicas(old) != replicas(&self.new)) && !self.is_by_a_controller()
    }

    pub fn id(&self) -> &Id {
        &self.new.meta.id
    }

    /// Whether any field that a rule reads changes.
    pub fn changes_anything(&self) -> bool {
        self.old.as_ref() != Some(&self.new)
    }

    /// Whether a stale cache could make this write's verdict wrong.
    pub fn needs_fresh_facts(&self) -> bool {
        self.changes_anything() && !self.only_states_facts() && !self.through_scale
    }

    /// Whether the object only describes the world, as a budget, a Namespace or observed usage does.
    pub fn only_states_facts(&self) -> bool {
        self.new.target().is_none() || matches!(self.new.spec, Spec::Usage(_))
    }

    pub fn is_to_a_workload(&self) -> bool {
        matches!(self.new.spec, Spec::Workload(_))
    }

    /// Whether the autoscaler's spec changes in nothing but a lower maximum, and a minimum that had to follow.
    pub fn only_lowers_the_maximum(&self) -> bool {
        let (Some(Spec::Autoscaler(old)), Spec::Autoscaler(new)) = (self.old.as_ref().map(|old| &old.spec), &self.new.spec)
        else {
            return false;
        };
        new.max < old.max
            && new.min <= old.min
            && (&new.target, &new.metrics, &new.behavior, &new.kind) == (&old.target, &old.metrics, &old.behavior, &old.kind)
    }
}

/// The digest of the pod template that an update to a Deployment changes to.
pub fn new_revision(request: &Request, write: &Write) -> Option<u64> {
    let new = workload::revision(&request.object.as_ref().filter(|_| kinds::DEPLOYMENT.is(write.id()))?.node);
    (new != workload::revision(&request.old_object.as_ref()?.node)).then_some(new)
}
