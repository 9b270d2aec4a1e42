//! The cluster as this replica knows it: what its watches have reported, and what it has read by name.
//!
//! The two can arrive in any order, so an object is replaced by a later version. An answer also replaces whatever was known before it
//! was asked for, since a restore of etcd brings back earlier versions and deleted objects.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::panics::contained;
use super::wanted::Wanted;
use crate::index::Index;
use crate::model::id::Id;
use crate::model::kept::Names;
use crate::model::kinds::{self, Decoder, Kind};
use crate::model::object::Object;
use crate::model::raw::{DecodeError, RawObject, Version};
use crate::model::version::MinorVersion;
use crate::rules::context::Environment;
use crate::text::Text;

/// A deletion is remembered for longer than any write stays pending, and than any watch stays silent unnoticed.
const DELETIONS_KEPT: SignedDuration = SignedDuration::from_secs(120);

#[derive(Default)]
pub struct ClusterState {
    /// The autoscalers that have begun or ceased to fail since the index took them. Reviews do not read these, so that costs them nothing.
    newer_statuses: HashMap<Id, Arc<Object>>,
    /// Whoever changes the state sets this first.
    pub updated_at: Timestamp,
    pub index: Index,
    pub undecodable: HashMap<Id, Undecodable>,
    pub wanted: Wanted,
    pub kubernetes_version: Option<MinorVersion>,
    watches: HashMap<&'static Kind, Watch>,
    /// The watched kinds of which a missing object really is missing. `None` when the objects came from files.
    live_kinds: Option<Arc<[&'static Kind]>>,
    /// The latest known version of each object, by uid.
    versions: HashMap<Text, (Version, Moment)>,
    /// The objects that were deleted lately, by uid, with the version of the deletion if a watch has reported it.
    deleted: HashMap<Text, (Option<Version>, Moment)>,
    deletion_order: VecDeque<(Timestamp, Text)>,
    moment: Moment,
}

/// Counts what the replica has taken in, and so tells what it knew when it sent a request.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct Moment(u64);

pub struct Undecodable {
    pub uid: Text,
    pub problem: DecodeError,
    /// The name of the workload that it is or acts on.
    pub target: Text,
}

#[derive(Clone, Copy, Debug)]
pub struct Watch {
    pub status: WatchStatus,
    /// Every change up to this version has been applied.
    pub position: Version,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WatchStatus {
    /// Not listed yet, which keeps the replica unready.
    Awaited,
    /// Not listed yet, and wanted only since the policy changed.
    Starting,
    Listed,
    /// Its CRD is not installed.
    NotInstalled,
    Forbidden,
}

/// What is known to have become of an object since one of its versions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Since {
    Unchanged,
    /// It was created, updated or deleted at this version.
    Changed(Version),
    /// A read by name did not find it.
    Gone,
}

/// An object as the API server sent it, decoded. That takes time, so it is done before any lock is taken.
pub struct Observed {
    pub id: Id,
    uid: Text,
    version: Version,
    decoded: Result<Option<Arc<Object>>, Undecodable>,
}

impl Observed {
    pub fn of(kind: &Kind, raw: &RawObject) -> Observed {
        let id = raw.id(kind);
        // A watch that ended on one object would end again after every restart.
        let decoded = contained(|| raw.decode(kind));
        let decoded = decoded.unwrap_or_else(|| Err(DecodeError("an internal error".into())));
        let decoded = decoded.map_err(|problem| {
            tracing::warn!(object = %id, namespace = %id.namespace, %problem, "cannot decode an object");
            let target = raw.document.at(&["spec", "scaleTargetRef", "name"]).as_str();
            Undecodable { uid: raw.uid(), problem, target: target.unwrap_or(&id.name).into() }
        });
        Observed {
            id,
            uid: raw.uid(),
            version: raw.version(),
            decoded,
        }
    }
}

impl ClusterState {
    pub fn environment(&self, now: Timestamp) -> Environment {
        let forbidden = self
            .watches
            .iter()
            .filter(|(_, watch)| watch.status == WatchStatus::Forbidden);
        Environment {
            live_kinds: self.live_kinds.clone(),
            forbidden_kinds: forbidden.map(|(kind, _)| *kind).collect(),
            kubernetes_version: self.kubernetes_version,
            ..Environment::offline(now)
        }
    }

    pub fn is_ready(&self) -> bool {
        self.watches
            .values()
            .all(|watch| watch.status != WatchStatus::Awaited)
    }

    /// `None` for a kind that is not watched.
    pub fn watch(&self, kind: &Kind) -> Option<Watch> {
        self.watches.get(kind).copied()
    }

    /// Whether a write to this kind will be seen here once it is stored.
    pub fn follows(&self, kind: &Kind) -> bool {
        self.watch(kind)
            .is_some_and(|watch| watch.status != WatchStatus::Forbidden)
    }

    /// With `None`, the kind is no longer watched.
    pub fn set_watch(&mut self, kind: &'static Kind, watch: Option<Watch>) {
        match watch {
            Some(watch) => self.watches.insert(kind, watch),
            None => self.watches.remove(kind),
        };
        let is_known = |status| matches!(status, WatchStatus::Listed | WatchStatus::NotInstalled);
        let known = self
            .watches
            .iter()
            .filter(|(_, watch)| is_known(watch.status));
        self.live_kinds = Some(known.map(|(kind, _)| *kind).collect());
    }

    /// Records that the watch of `kind` has reported everything up to `version`.
    pub fn advance(&mut self, kind: &Kind, version: Version) {
        if let Some(watch) = self.watches.get_mut(kind) {
            watch.position = watch.position.max(version);
        }
    }

    /// Until `kind` is listed again, no review may rely on its watch having reached any version.
    pub fn lose_position(&mut self, kind: &Kind) {
        if let Some(watch) = self.watches.get_mut(kind) {
            watch.position = 0;
        }
    }

    /// The uid of the object that is known under `id`.
    pub fn uid_of(&self, id: &Id) -> Option<&Text> {
        match self.index.get(id) {
            Some(object) => Some(&object.meta.uid.0),
            None => Some(&self.undecodable.get(id)?.uid),
        }
    }

    fn version_of(&self, id: &Id) -> Option<Version> {
        Some(self.versions.get(self.uid_of(id)?)?.0)
    }

    /// Whether `version` of `object` is the latest that is known.
    pub fn holds(&self, object: &Object, version: Version) -> bool {
        self.uid_of(&object.meta.id) == Some(&object.meta.uid.0)
            && self.version_of(&object.meta.id) == Some(version)
    }

    pub fn since(&self, uid: &str, version: Version) -> Since {
        match (self.deleted.get(uid), self.versions.get(uid)) {
            (Some((Some(deleted_at), _)), _) => Since::Changed(*deleted_at),
            (Some((None, _)), _) => Since::Gone,
            (None, Some((latest, _))) if *latest > version => Since::Changed(*latest),
            (None, _) => Since::Unchanged,
        }
    }

    /// To be taken before a read or a list is sent.
    pub fn moment(&self) -> Moment {
        self.moment
    }

    fn next_moment(&mut self) -> Moment {
        self.moment.0 += 1;
        self.moment
    }

    /// Whether an object is known under `id`, and nothing has been heard of it after `moment`.
    fn is_known_since(&self, id: &Id, moment: Moment) -> bool {
        let known = self.uid_of(id).and_then(|uid| self.versions.get(uid));
        known.is_some_and(|(_, heard)| *heard <= moment)
    }

    /// Takes in an object that a watch has reported.
    pub fn observe(&mut self, observed: Observed) {
        self.observe_read(observed, Moment::default());
    }

    /// Takes in an object from a request that `began` then. Says whether it has another version than was known.
    pub fn observe_read(&mut self, observed: Observed, began: Moment) -> bool {
        let Observed {
            id,
            uid,
            version,
            decoded,
        } = observed;
        let known = self.version_of(&id);
        let was_deleted_since = self
            .deleted
            .get(&uid)
            .is_some_and(|(_, heard)| *heard > began);
        if was_deleted_since || (known > Some(version) && !self.is_known_since(&id, began)) {
            return false;
        }
        self.deleted.remove(&uid);
        self.wanted.unread.remove(&id);
        if self.is_unwanted(&id) {
            // A copy that was kept until now would go stale.
            self.forget(&id);
            return false;
        }
        if let Some(predecessor) = self.uid_of(&id).cloned()
            && predecessor != uid
        {
            self.observe_deletion(&id, &predecessor, None);
        }
        let moment = self.next_moment();
        self.versions.insert(uid, (version, moment));
        self.undecodable.remove(&id);
        match decoded {
            Ok(Some(object)) => self.keep(object),
            Ok(None) => self.index.update(&id, None),
            Err(undecodable) => {
                self.index.update(&id, None);
                self.undecodable.insert(id, undecodable);
            }
        }
        known != Some(version)
    }

    /// Every object, for an audit.
    pub fn objects_with_statuses(&self) -> Vec<Arc<Object>> {
        let newest = |object: &Arc<Object>| {
            self.newer_statuses
                .get(&object.meta.id)
                .unwrap_or(object)
                .clone()
        };
        self.index.objects().map(newest).collect()
    }

    fn keep(&mut self, whole: Arc<Object>) {
        let object = self.wanted.part_of(whole, &self.index);
        let id = &object.meta.id;
        // Most changes are to the status alone.
        self.newer_statuses.remove(id);
        if let Some(known) = self.index.get(id).filter(|known| **known == object) {
            if known.failure() != object.failure() {
                self.newer_statuses.insert(id.clone(), object.clone());
            }
            return;
        }
        if self.watch(&kinds::CONFIG_MAP).is_some() {
            self.wanted.note_config_maps_of(&object, &self.index);
        }
        self.index.update(id, Some(object.clone()));
        self.wanted.note_variables_of(&object, &self.index);
    }

    /// Takes in that a request which `began` then did not find `id`. Says whether that is news.
    pub fn observe_absence(&mut self, id: &Id, began: Moment) -> bool {
        let Some(uid) = self.uid_of(id).cloned() else {
            return false;
        };
        let is_gone = self.is_known_since(id, began);
        if is_gone {
            self.observe_deletion(id, &uid, None);
        }
        is_gone
    }

    /// Takes in that the object with this uid is gone. Another may have its name by now.
    pub fn observe_deletion(&mut self, id: &Id, uid: &Text, version: Option<Version>) {
        self.forget_object(id, uid);
        if self.is_unwanted(id) {
            return;
        }
        while let Some((_, old)) = self
            .deletion_order
            .pop_front_if(|(at, _)| self.updated_at.duration_since(*at) > DELETIONS_KEPT)
        {
            self.deleted.remove(&old);
        }
        let moment = self.next_moment();
        let known = self.deleted.entry(uid.clone()).or_default();
        *known = (version.or(known.0), moment);
        self.deletion_order
            .push_back((self.updated_at, uid.clone()));
    }

    /// Ends a list of `kind` that `began` then, and was taken at `version`. What it lacks was deleted while nothing watched.
    pub fn finish_list(&mut self, kind: &'static Kind, began: Moment, version: Version) {
        for (id, uid) in self.known_of(kind) {
            if !self.is_known_since(&id, began) {
                continue;
            }
            if kinds::CONFIG_MAP.is(&id) {
                // It may have been listed before anything wanted it.
                self.forget_object(&id, &uid);
                self.wanted.unread.entry(id).or_default();
            } else {
                self.observe_deletion(&id, &uid, None);
            }
        }
        self.set_watch(
            kind,
            Some(Watch {
                status: WatchStatus::Listed,
                position: version,
            }),
        );
    }

    /// Drops the objects of a kind that can no longer be followed. They may well still exist.
    pub fn forget_kind(&mut self, kind: &Kind) {
        for (id, uid) in self.known_of(kind) {
            self.forget_object(&id, &uid);
        }
    }

    /// Whether `id` is that of a ConfigMap that no workload reads.
    fn is_unwanted(&self, id: &Id) -> bool {
        self.wanted.is_unused_config_map(id, &self.index)
    }

    /// Whether the watch of `kind` may list now. Claims say what to keep of workloads, and workloads say which ConfigMaps to keep.
    pub fn may_list(&self, kind: &Kind) -> bool {
        let turn = |kind: &Kind| match kind.decoder {
            Decoder::Workload => 1,
            Decoder::ConfigMap => 2,
            _ => 0,
        };
        let mut earlier = self
            .watches
            .iter()
            .filter(|(other, _)| turn(other) < turn(kind));
        earlier.all(|(_, watch)| watch.status != WatchStatus::Awaited)
    }

    /// The objects that must be read by name.
    pub fn unread(&self) -> impl Iterator<Item = (Id, Names)> {
        let is_listed = |id: &Id| {
            let watch = kinds::of(id).and_then(|kind| self.watch(kind));
            watch.is_some_and(|watch| watch.status == WatchStatus::Listed)
        };
        let listed = self
            .wanted
            .unread
            .iter()
            .filter(move |(id, _)| is_listed(id));
        listed.map(|(id, variables)| (id.clone(), variables.clone()))
    }

    /// Drops the ConfigMaps and the numbers that nothing reads any more.
    pub fn drop_unwanted(&mut self) {
        self.wanted.forget_old_reads(self.updated_at);
        let objects: Vec<_> = self.index.objects().cloned().collect();
        for object in objects {
            let id = &object.meta.id;
            if self.is_unwanted(id) {
                self.forget(id);
                continue;
            }
            let kept = self.wanted.part_of(object.clone(), &self.index);
            if !Arc::ptr_eq(&kept, &object) {
                self.index.update(id, Some(kept));
            }
        }
        let mut unread = std::mem::take(&mut self.wanted.unread);
        unread.retain(|id, _| !self.is_unwanted(id));
        self.wanted.unread = unread;
    }

    fn forget(&mut self, id: &Id) {
        if let Some(uid) = self.uid_of(id).cloned() {
            self.forget_object(id, &uid);
        }
    }

    fn forget_object(&mut self, id: &Id, uid: &Text) {
        self.newer_statuses.remove(id);
        if self.uid_of(id) == Some(uid) {
            self.index.update(id, None);
            self.undecodable.remove(id);
        }
        self.versions.remove(uid);
    }

    /// Each id with its uid.
    fn known_of(&self, kind: &Kind) -> Vec<(Id, Text)> {
        let ids = self
            .index
            .objects()
            .map(|object| &object.meta.id)
            .chain(self.undecodable.keys());
        ids.filter(|id| kind.is(id))
            .filter_map(|id| Some((id.clone(), self.uid_of(id)?.clone())))
            .collect()
    }
}
