//! The cluster as this replica knows it: what its watches have reported, and what it has read by name.
//!
//! The two can arrive in any order, so an object is only ever replaced by a later version.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};

use super::config_maps::ConfigMaps;
use crate::index::Index;
use crate::model::decode::OwnLabels;
use crate::model::id::Id;
use crate::model::kinds::{self, Kind};
use crate::model::object::Object;
use crate::model::raw::{DecodeError, RawObject, Version};
use crate::model::version::MinorVersion;
use crate::rules::context::Environment;
use crate::text::Text;

/// A deletion is remembered for longer than any write stays pending, and than any watch stays silent unnoticed.
const DELETIONS_KEPT: SignedDuration = SignedDuration::from_secs(120);

#[derive(Default)]
pub struct ClusterState {
    /// Whoever changes the state sets this first.
    pub updated_at: Timestamp,
    pub index: Index,
    pub undecodable: HashMap<Id, Undecodable>,
    pub config_maps: ConfigMaps,
    pub kubernetes_version: Option<MinorVersion>,
    /// Labels are kept from the time that a policy first reads them.
    pub own_labels: OwnLabels,
    watches: HashMap<&'static Kind, Watch>,
    /// The watched kinds of which a missing object really is missing. `None` when the objects came from files.
    live_kinds: Option<Arc<[&'static Kind]>>,
    /// The latest known version of each object, by uid.
    versions: HashMap<Text, Version>,
    /// The objects that were deleted lately, by uid, with the version of the deletion if a watch has reported it.
    deleted: HashMap<Text, Option<Version>>,
    deletion_order: VecDeque<(Timestamp, Text)>,
}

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
    pub fn of(kind: &Kind, raw: &RawObject, own_labels: OwnLabels) -> Observed {
        let id = raw.id(kind);
        let decoded = raw.decode(kind, own_labels).map_err(|problem| {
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

    /// The uid of the object that is known under `id`.
    pub fn uid_of(&self, id: &Id) -> Option<&Text> {
        match self.index.get(id) {
            Some(object) => Some(&object.meta.uid.0),
            None => Some(&self.undecodable.get(id)?.uid),
        }
    }

    fn version_of(&self, id: &Id) -> Option<Version> {
        self.versions.get(self.uid_of(id)?).copied()
    }

    /// Whether `version` of `object` is the latest that is known.
    pub fn holds(&self, object: &Object, version: Version) -> bool {
        self.uid_of(&object.meta.id) == Some(&object.meta.uid.0)
            && self.version_of(&object.meta.id) == Some(version)
    }

    pub fn since(&self, uid: &str, version: Version) -> Since {
        match (self.deleted.get(uid), self.versions.get(uid)) {
            (Some(Some(deleted_at)), _) => Since::Changed(*deleted_at),
            (Some(None), _) => Since::Gone,
            (None, Some(latest)) if *latest > version => Since::Changed(*latest),
            (None, _) => Since::Unchanged,
        }
    }

    /// Whether `object` was read before a policy asked for labels.
    pub fn lacks_labels(&self, object: &Object) -> bool {
        self.own_labels == OwnLabels::Keep
            && object.may_keep_labels()
            && object.meta.labels.is_none()
    }

    /// Takes in an object, and says whether it is later than what was known.
    pub fn observe(&mut self, observed: Observed) -> bool {
        let Observed {
            id,
            uid,
            version,
            decoded,
        } = observed;
        let known = self.version_of(&id);
        let lacks_labels = || {
            self.index
                .get(&id)
                .is_some_and(|own| self.lacks_labels(own))
        };
        let is_later = known < Some(version) || (known == Some(version) && lacks_labels());
        if self.deleted.contains_key(&uid) || !is_later {
            return false;
        }
        if self.is_unwanted(&id) {
            // A copy that was kept until now would go stale.
            self.forget(&id);
            return false;
        }
        if let Ok(Some(object)) = &decoded
            && self.watch(&kinds::CONFIG_MAP).is_some()
        {
            self.config_maps.note_reader(object, &self.index);
        }
        self.config_maps.unread.remove(&id);
        if let Some(predecessor) = self.uid_of(&id).cloned()
            && predecessor != uid
        {
            self.observe_deletion(&id, &predecessor, None);
        }
        self.versions.insert(uid, version);
        self.undecodable.remove(&id);
        match decoded {
            // Most changes are to the status alone.
            Ok(object) if self.index.get(&id) == object.as_ref() => {}
            Ok(object) => self.index.update(&id, object),
            Err(undecodable) => {
                self.index.update(&id, None);
                self.undecodable.insert(id, undecodable);
            }
        }
        true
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
        let known = self.deleted.entry(uid.clone()).or_default();
        *known = version.or(*known);
        self.deletion_order
            .push_back((self.updated_at, uid.clone()));
    }

    /// Ends a list of `kind` that was taken at `version`. What it lacks was deleted while nothing watched, unless it is newer than the list.
    pub fn finish_list(&mut self, kind: &'static Kind, listed: &HashSet<Id>, version: Version) {
        for (id, uid) in self.known_of(kind) {
            if listed.contains(&id) || self.version_of(&id) > Some(version) {
                continue;
            }
            if kinds::CONFIG_MAP.is(&id) {
                // It may have been listed before anything wanted it.
                self.forget_object(&id, &uid);
                self.config_maps.unread.insert(id);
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
    pub fn is_unwanted(&self, id: &Id) -> bool {
        kinds::CONFIG_MAP.is(id) && !self.config_maps.is_wanted(id, &self.index)
    }

    /// Whether the watch of `kind` may list now. ConfigMaps go last, since the workloads say which to keep.
    pub fn may_list(&self, kind: &Kind) -> bool {
        let mut others = self.watches.iter().filter(|(other, _)| **other != kind);
        *kind != kinds::CONFIG_MAP || others.all(|(_, watch)| watch.status != WatchStatus::Awaited)
    }

    /// Those that must be read by name.
    pub fn unread_config_maps(&self) -> Vec<Id> {
        let is_listed = self
            .watch(&kinds::CONFIG_MAP)
            .is_some_and(|watch| watch.status == WatchStatus::Listed);
        self.config_maps
            .unread
            .iter()
            .filter(|_| is_listed)
            .cloned()
            .collect()
    }

    pub fn drop_unwanted_config_maps(&mut self) {
        for id in self.config_maps.unwanted(&self.index, self.updated_at) {
            self.forget(&id);
        }
        let index = &self.index;
        let mut unread = std::mem::take(&mut self.config_maps.unread);
        unread.retain(|id| self.config_maps.is_wanted(id, index));
        self.config_maps.unread = unread;
    }

    fn forget(&mut self, id: &Id) {
        if let Some(uid) = self.uid_of(id).cloned() {
            self.forget_object(id, &uid);
        }
    }

    fn forget_object(&mut self, id: &Id, uid: &Text) {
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
