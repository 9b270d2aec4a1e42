//! What an admission request asks to change.

use std::sync::Arc;

use kube::core::admission::{AdmissionRequest, Operation};

use crate::cluster::raw::Raw;
use crate::model::decode::{self, Provenance};
use crate::model::id::Id;
use crate::model::object::{Object, Spec};
use crate::model::{Text, kinds, workload};
use crate::policy::User;

pub type Request = AdmissionRequest<Raw>;

#[derive(Debug)]
pub struct Write {
    /// `None` for a create.
    pub old: Option<Arc<Object>>,
    pub new: Arc<Object>,
    pub user: User,
    pub field_manager: Text,
    pub dry_run: bool,
    /// Empty for a create.
    pub replaces_version: Text,
}

impl Write {
    /// `None` for a request that is never judged.
    pub fn of(request: &Request) -> Result<Option<Write>, String> {
        let is_subresource = request.sub_resource.as_ref().is_some_and(|name| !name.is_empty());
        if is_subresource || !matches!(request.operation, Operation::Create | Operation::Update) {
            return Ok(None);
        }
        let decode = |raw: Option<&Raw>, field: &str| {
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
        let options = request.options.as_ref().map(|options| &options.0);
        Ok(Some(Write {
            old: if request.operation == Operation::Update { decode(request.old_object.as_ref(), "oldObject")? } else { None },
            new,
            user: User {
                name: request.user_info.username.clone().unwrap_or_default(),
                groups: request.user_info.groups.clone().unwrap_or_default(),
            },
            field_manager: options.and_then(|options| options["fieldManager"].as_str()).unwrap_or_default().into(),
            dry_run: request.dry_run,
            replaces_version: request.old_object.as_ref().map(Raw::version).unwrap_or_default(),
        }))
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
        self.changes_anything() && !self.only_states_facts()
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
            && (&new.target, &new.metrics, &new.behavior, &new.flavor) == (&old.target, &old.metrics, &old.behavior, &old.flavor)
    }
}

/// The digest of the pod template that an update to a Deployment changes to.
pub fn new_revision(request: &Request, write: &Write) -> Option<u64> {
    let new = workload::revision(&request.object.as_ref().filter(|_| kinds::DEPLOYMENT.is(write.id()))?.node);
    (new != workload::revision(&request.old_object.as_ref()?.node)).then_some(new)
}
