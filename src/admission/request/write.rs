//! A create or an update of one object.

use std::sync::Arc;

use kube::core::admission::Operation;

use super::parse::Request;
use crate::admission::cluster::{Cluster, Lookup};
use crate::admission::decide::verdict::NotJudged;
use crate::document::Value;
use crate::model::autoscaler::Autoscaler;
use crate::model::declarations::USES;
use crate::model::decode::{self, Provenance};
use crate::model::field::FieldPath;
use crate::model::id::Id;
use crate::model::object::{Meta, Object, Spec, Typed};
use crate::model::raw::{DecodeError, RawObject, Version, version_of};
use crate::model::release::{ReleaseId, is_helm};
use crate::model::workload::{self, CustomResource};
use crate::model::{Replicas, controllers, kinds};
use crate::policy::User;
use crate::rules::finding::{Basis, Finding};
use crate::text::Text;

#[derive(Clone, Debug)]
pub struct Write {
    /// `None` for a create.
    pub old: Option<Arc<Object>>,
    pub new: Arc<Object>,
    pub user: User,
    pub field_manager: Text,
    pub dry_run: bool,
    /// Through the `/scale` subresource.
    pub through_scale: bool,
    /// Whether it is a write to `/scale` of a version of the workload that is yet to be read.
    pub lacks_its_workload: bool,
    /// 0 for a create.
    pub replaces_version: Version,
}

impl Write {
    /// One that nobody has sent yet.
    pub fn proposed(old: Option<Arc<Object>>, new: Arc<Object>) -> Write {
        Write {
            old,
            new,
            user: User::default(),
            field_manager: Text::default(),
            dry_run: false,
            through_scale: false,
            lacks_its_workload: false,
            replaces_version: 0,
        }
    }

    /// `None` for a request that is never judged.
    pub fn of(request: &Request, cluster: &impl Cluster) -> Result<Option<Write>, NotJudged> {
        match (
            request.sub_resource.as_deref().unwrap_or_default(),
            &request.operation,
        ) {
            ("", Operation::Create | Operation::Update) => Write::to_object(request),
            _ => Ok(Write::to_scale(request, cluster).filter(Write::is_manual_scale)),
        }
    }

    /// A Scale holds only the count, so the rest of the workload comes from the cache.
    pub fn to_scale(request: &Request, cluster: &impl Cluster) -> Option<Write> {
        if request.sub_resource.as_deref() != Some("scale")
            || request.operation != Operation::Update
        {
            return None;
        }
        let resource = &request.resource;
        let kind = kinds::ALL
            .iter()
            .find(|kind| kind.group == resource.group && kind.plural == resource.resource)?;
        let id = kind.id(request.namespace.as_deref()?, &request.name);
        let with_its_count = |scale: &Value| {
            // The field is omitted when it is 0.
            let replicas = scale.present()?.at(&["spec", "replicas"]).int().ok()?;
            Some(Arc::new(only_a_count(&id, replicas.unwrap_or(0))))
        };
        let old = with_its_count(&request.old_object)?;
        let new = with_its_count(&request.object)?;
        let mut write = Write::new(request, Some(old), new);
        write.through_scale = true;
        cluster.with_state(|state| {
            let workload = state.index.get(&id);
            if let Some(workload) = workload {
                write.scale(workload);
            }
            write.lacks_its_workload =
                workload.is_none_or(|workload| !state.holds(workload, write.replaces_version));
        });
        Some(write)
    }

    /// Takes in the answer to a read, if that is of the workload which it lacks.
    pub fn learn(&mut self, lookup: &Lookup, found: &[RawObject]) {
        if self.lacks_its_workload
            && Lookup::of(self.id()).as_ref() == Some(lookup)
            && let Some(Ok(Some(workload))) = found.first().map(|raw| raw.decode(lookup.kind))
        {
            self.scale(&workload);
        }
    }

    /// Makes a write to `/scale` one of this version of its workload.
    fn scale(&mut self, workload: &Object) {
        for version in self.old.iter_mut().chain([&mut self.new]) {
            if let Some((replicas, _)) = version.replicas() {
                *version = Arc::new(workload.with_replicas(replicas));
            }
        }
        self.lacks_its_workload = false;
    }

    fn to_object(request: &Request) -> Result<Option<Write>, NotJudged> {
        let namespace = request.namespace.as_deref();
        let Some(new) = decode_field(&request.object, "object", namespace)? else {
            return Ok(None);
        };
        // Controllers write ReplicaSets on behalf of an owner, which has been judged.
        if new.meta.deleting || kinds::REPLICA_SET.is(&new.meta.id) {
            return Ok(None);
        }
        let old = match request.operation {
            Operation::Update => decode_old_object(request)?,
            _ => None,
        };
        if old
            .iter()
            .chain([&new])
            .all(|version| is_job_without_claim(version))
        {
            return Ok(None);
        }
        Ok(Some(Write::new(request, old, new)))
    }

    fn new(request: &Request, old: Option<Arc<Object>>, new: Arc<Object>) -> Write {
        Write {
            old,
            new,
            user: request.user.clone(),
            field_manager: request.field_manager.clone(),
            dry_run: request.dry_run,
            through_scale: false,
            lacks_its_workload: false,
            replaces_version: version_of(&request.old_object),
        }
    }

    pub fn id(&self) -> &Id {
        &self.new.meta.id
    }

    pub fn is_by_a_controller(&self) -> bool {
        controllers::is_their_field_manager(&self.field_manager)
            || controllers::is_their_user(&self.user.name)
    }

    pub fn is_manual_scale(&self) -> bool {
        let Some(old) = &self.old else { return false };
        let replicas = |object: &Object| object.replicas().map(|(replicas, _)| replicas);
        replicas(old) != replicas(&self.new) && !self.is_by_a_controller()
    }

    /// Whether any field that a rule reads changes.
    pub fn changes_anything(&self) -> bool {
        self.old.as_ref() != Some(&self.new)
    }

    /// Whether the write could be denied, or could change the verdict on another.
    pub fn needs_the_journal(&self) -> bool {
        self.changes_anything() && !self.new.is_context_only()
    }

    /// The Helm release, if it is Helm that makes this write.
    pub fn release(&self) -> Option<&ReleaseId> {
        let membership = self.new.meta.helm.as_deref()?;
        is_helm(&self.field_manager).then_some(&membership.release)
    }

    /// Whether `finding` depends on an object other than the written one, or on another's absence.
    pub fn depends_on_others(&self, finding: &Finding) -> bool {
        finding.basis == Basis::MissingObject
            || finding.fields().any(|field| field.id() != self.id())
    }

    /// Whether the autoscaler's spec changes in nothing but a lower maximum, and a minimum that had to follow.
    pub fn only_lowers_the_maximum(&self) -> bool {
        let Some(old) = self.old.as_ref().and_then(Typed::<Autoscaler>::of) else {
            return false;
        };
        let Some(new) = Typed::<Autoscaler>::of(&self.new) else {
            return false;
        };
        new.max < old.max
            && new.min <= old.min
            && new.target == old.target
            && new.metrics == old.metrics
            && new.behavior == old.behavior
            && new.kind == old.kind
    }
}

/// Only a Job with a claim is ever judged. One that is malformed counts, so that its writer hears of that.
pub fn is_job_without_claim(object: &Object) -> bool {
    let declared = &object.meta.declared;
    let has_claim =
        !declared.uses.is_empty() || declared.errors.iter().any(|error| error.key == USES);
    kinds::JOB.is(&object.meta.id) && !has_claim
}

/// A workload of which nothing else is known.
fn only_a_count(id: &Id, replicas: Replicas) -> Object {
    Object {
        meta: Meta {
            id: id.clone(),
            ..Meta::default()
        },
        spec: Spec::CustomResource(Box::new(CustomResource {
            replicas: Some(replicas),
            replicas_at: FieldPath::find(&Value::default(), "spec/replicas"),
            database: None,
        })),
    }
}

pub fn decode_old_object(request: &Request) -> Result<Option<Arc<Object>>, NotJudged> {
    decode_field(
        &request.old_object,
        "oldObject",
        request.namespace.as_deref(),
    )
}

fn decode_field(
    root: &Value,
    field: &'static str,
    namespace: Option<&str>,
) -> Result<Option<Arc<Object>>, NotJudged> {
    if root.is_null() {
        return Err(NotJudged::MissingField(field));
    }
    let namespace = namespace.unwrap_or_default();
    match decode::object(root, namespace, Provenance::Cluster) {
        Ok(object) => Ok(object.map(Arc::new)),
        Err(mismatch) => Err(NotJudged::Undecodable(
            field,
            DecodeError(mismatch.describe(root)),
        )),
    }
}

/// The digest of the pod template that an update to a Deployment changes to. `None` if it keeps its template.
pub fn new_revision(request: &Request, write: &Write) -> Option<u64> {
    if !kinds::DEPLOYMENT.is(write.id()) || write.old.is_none() {
        return None;
    }
    let old = workload::revision(&request.old_object);
    let new = workload::revision(&request.object);
    if new == old { None } else { Some(new) }
}
