//! An admission request, with only what a review reads.

use kube::core::admission::Operation;
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer};

use crate::document::Value;
use crate::model::decode::ONLY_WHAT_IS_DECODED;
use crate::policy::User;
use crate::text::Text;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub uid: String,
    pub kind: GroupKind,
    pub resource: GroupResource,
    pub sub_resource: Option<Text>,
    #[serde(default)]
    pub name: Text,
    pub namespace: Option<Text>,
    pub operation: Operation,
    #[serde(rename = "userInfo", deserialize_with = "user")]
    pub user: User,
    #[serde(rename = "options", default, deserialize_with = "field_manager")]
    pub field_manager: Text,
    #[serde(default)]
    pub dry_run: bool,
    /// Null for a delete.
    #[serde(default, deserialize_with = "object")]
    pub object: Value,
    /// Null for a create.
    #[serde(default, deserialize_with = "object")]
    pub old_object: Value,
    /// Whether it came to the mutating webhook.
    #[serde(skip)]
    pub may_be_patched: bool,
}

#[derive(Debug, Deserialize)]
pub struct GroupKind {
    pub group: Text,
    pub kind: Text,
}

#[derive(Debug, Deserialize)]
pub struct GroupResource {
    pub group: Text,
    pub resource: Text,
}

fn user<'de, D: Deserializer<'de>>(deserializer: D) -> Result<User, D::Error> {
    let info = k8s_openapi::api::authentication::v1::UserInfo::deserialize(deserializer)?;
    Ok(User {
        name: info.username.unwrap_or_default(),
        groups: info.groups.unwrap_or_default(),
    })
}

fn field_manager<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Text, D::Error> {
    Ok(Value::deserialize(deserializer)?
        .get("fieldManager")
        .to_text())
}

fn object<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    ONLY_WHAT_IS_DECODED.deserialize(deserializer)
}
