//! An admission request, with only what a review reads.

use std::fmt;

use k8s_openapi::api::authentication::v1::UserInfo;
use kube::core::admission::Operation;
use serde::Deserialize;
use serde::de::{Deserializer, Error, IgnoredAny, MapAccess, Visitor};

use crate::document::{Against, Data, Difference, Value};
use crate::model::decode::ONLY_WHAT_IS_DECODED;
use crate::policy::User;
use crate::text::Text;

#[derive(Debug)]
pub struct Request {
    pub uid: String,
    pub kind: GroupKind,
    pub resource: GroupResource,
    pub sub_resource: Option<Text>,
    pub name: Text,
    pub namespace: Option<Text>,
    pub operation: Operation,
    pub user: User,
    pub field_manager: Text,
    pub dry_run: bool,
    pub objects: Objects,
    /// Whether it came to the mutating webhook.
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

/// The request's `object` as a tree, and its `oldObject` as the difference from that. One that is absent is null.
#[derive(Debug)]
pub struct Objects {
    tree: Value,
    old: Difference,
}

impl Default for Objects {
    fn default() -> Objects {
        Objects {
            tree: Value::default(),
            old: Difference::Whole(Data::Null),
        }
    }
}

impl Objects {
    pub fn new_object(&self) -> &Value {
        &self.tree
    }

    pub fn are_the_same(&self) -> bool {
        self.old.is_none()
    }

    pub fn with_old_object<T>(&mut self, read: impl FnOnce(&Value) -> T) -> T {
        self.old.swap(&mut self.tree);
        let result = read(&self.tree);
        self.old.swap(&mut self.tree);
        result
    }
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "camelCase")]
enum Field {
    Uid,
    Kind,
    Resource,
    SubResource,
    Name,
    Namespace,
    Operation,
    UserInfo,
    Object,
    OldObject,
    DryRun,
    Options,
    #[serde(other)]
    Unread,
}

/// This is written out, since a derived one could not read `oldObject` against `object`.
impl<'de> Deserialize<'de> for Request {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Request, D::Error> {
        deserializer.deserialize_map(RequestVisitor)
    }
}

struct RequestVisitor;

impl<'de> Visitor<'de> for RequestVisitor {
    type Value = Request;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an admission request")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Request, A::Error> {
        let mut uid = None;
        let mut kind = None;
        let mut resource = None;
        let mut sub_resource = None;
        let mut name = Text::default();
        let mut namespace = None;
        let mut operation = None;
        let mut user_info: Option<UserInfo> = None;
        let mut object = None;
        let mut old = Difference::Whole(Data::Null);
        let mut dry_run = false;
        let mut options = Value::default();
        let keep = ONLY_WHAT_IS_DECODED;
        while let Some(field) = map.next_key()? {
            match field {
                Field::Uid => uid = map.next_value()?,
                Field::Kind => kind = map.next_value()?,
                Field::Resource => resource = map.next_value()?,
                Field::SubResource => sub_resource = map.next_value()?,
                Field::Name => name = map.next_value()?,
                Field::Namespace => namespace = map.next_value()?,
                Field::Operation => operation = map.next_value()?,
                Field::UserInfo => user_info = map.next_value()?,
                Field::Object if object.is_some() => return Err(Error::duplicate_field("object")),
                Field::Object => object = Some(map.next_value_seed(keep)?),
                Field::OldObject => {
                    old = match &object {
                        Some(tree) => map.next_value_seed(Against { tree, keep })?,
                        None => Difference::Whole(map.next_value_seed(keep)?.data),
                    }
                }
                Field::DryRun => dry_run = map.next_value()?,
                Field::Options => options = map.next_value()?,
                Field::Unread => {
                    map.next_value::<IgnoredAny>()?;
                }
            }
        }

        let user_info = user_info.ok_or_else(|| Error::missing_field("userInfo"))?;
        Ok(Request {
            uid: uid.ok_or_else(|| Error::missing_field("uid"))?,
            kind: kind.ok_or_else(|| Error::missing_field("kind"))?,
            resource: resource.ok_or_else(|| Error::missing_field("resource"))?,
            sub_resource,
            name,
            namespace,
            operation: operation.ok_or_else(|| Error::missing_field("operation"))?,
            user: User {
                name: user_info.username.unwrap_or_default(),
                groups: user_info.groups.unwrap_or_default(),
            },
            field_manager: options.get("fieldManager").to_text(),
            dry_run,
            may_be_patched: false,
            objects: Objects {
                tree: object.unwrap_or_default(),
                old,
            },
        })
    }
}
