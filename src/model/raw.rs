//! An object of any kind as the API server sends it, on its way to the one decoder.

use std::borrow::Cow;
use std::sync::Arc;

use kube::Resource;
use kube::api::ObjectMeta;
use serde::de::{Deserialize, DeserializeSeed, Deserializer};

use super::decode;
use super::id::Id;
use super::kinds::Kind;
use super::object::Object;
use crate::document::Value;
use crate::text::Text;

#[derive(Clone, Debug)]
pub struct RawObject {
    pub document: Value,
    /// Only the resource version, which is all that a watcher reads.
    meta: Box<ObjectMeta>,
}

/// A `resourceVersion`. Among the objects of one kind, a later change has a higher one.
pub type Version = u64;

pub fn parse_version(text: Option<&str>) -> Version {
    text.and_then(|text| text.parse().ok()).unwrap_or(0)
}

/// 0 for an object that is not stored.
pub fn version_of(document: &Value) -> Version {
    parse_version(document.at(&["metadata", "resourceVersion"]).as_str())
}

/// The field that could not be decoded, and why.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct DecodeError(pub String);

impl RawObject {
    pub fn id(&self, kind: &Kind) -> Id {
        let text = |key| {
            self.document
                .at(&["metadata", key])
                .as_str()
                .unwrap_or_default()
        };
        kind.id(text("namespace"), text("name"))
    }

    pub fn uid(&self) -> Text {
        self.document.at(&["metadata", "uid"]).to_text()
    }

    pub fn version(&self) -> Version {
        version_of(&self.document)
    }

    pub fn decode(&self, kind: &Kind) -> Result<Option<Arc<Object>>, DecodeError> {
        match decode::listed(kind, &self.document) {
            Ok(object) => Ok(object.map(Arc::new)),
            Err(mismatch) => Err(DecodeError(mismatch.describe(&self.document))),
        }
    }
}

impl<'de> Deserialize<'de> for RawObject {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<RawObject, D::Error> {
        let document = decode::WITHOUT_UNREAD_MANAGED_FIELDS.deserialize(deserializer)?;
        let resource_version = document
            .at(&["metadata", "resourceVersion"])
            .as_str()
            .map(String::from);
        Ok(RawObject {
            document,
            meta: Box::new(ObjectMeta {
                resource_version,
                ..ObjectMeta::default()
            }),
        })
    }
}

impl Resource for RawObject {
    type DynamicType = &'static Kind;
    type Scope = kube::core::DynamicResourceScope;

    fn kind<'a>(kind: &'a &'static Kind) -> Cow<'a, str> {
        kind.name.into()
    }

    fn group<'a>(kind: &'a &'static Kind) -> Cow<'a, str> {
        kind.group.into()
    }

    fn version<'a>(kind: &'a &'static Kind) -> Cow<'a, str> {
        kind.version.into()
    }

    fn plural<'a>(kind: &'a &'static Kind) -> Cow<'a, str> {
        kind.plural.into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}
