//! Converts between document trees and JSON.

use std::fmt;

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};

use super::value::{Data, Value};
use crate::text::Text;

impl Value {
    pub fn to_json(&self) -> serde_json::Value {
        match &self.data {
            Data::Null => serde_json::Value::Null,
            Data::Bool(value) => (*value).into(),
            Data::Int(value) => (*value).into(),
            Data::Float(value) => (*value).into(),
            Data::Text(text) => text.as_str().into(),
            Data::List(items) => items.iter().map(Value::to_json).collect(),
            Data::Map(entries) => entries
                .iter()
                .map(|(key, child)| (key.as_str(), child.to_json()))
                .collect(),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        ValueVisitor::default().deserialize(deserializer)
    }
}

/// A managed-fields entry is half of what an API server sends. Only these keys of it are ever read, and the rest is skipped.
fn is_read_in_managed_fields(key: &str) -> bool {
    let is_named_item = key.starts_with("k:{\"name\"");
    is_named_item
        || matches!(
            key,
            "f:metadata"
                | "f:annotations"
                | "f:spec"
                | "f:replicas"
                | "f:behavior"
                | "f:jobTemplate"
                | "f:template"
                | "f:containers"
                | "f:initContainers"
                | "f:resources"
                | "f:schedulerName"
                | "f:dnsPolicy"
                | "f:restartPolicy"
        )
}

#[derive(Clone, Copy, Default)]
struct ValueVisitor {
    /// Whether to keep only the keys that [`is_read_in_managed_fields`] picks.
    skips_keys: bool,
}

impl<'de> DeserializeSeed<'de> for ValueVisitor {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self).map(Value::from)
    }
}

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Data;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Data, E> {
        Ok(Data::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Data, E> {
        Ok(Data::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Data, E> {
        Ok(Data::Int(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Data, E> {
        match i64::try_from(value) {
            Ok(value) => Ok(Data::Int(value)),
            Err(_) => Ok(Data::Float(value as f64)),
        }
    }

    fn visit_f64<E>(self, value: f64) -> Result<Data, E> {
        Ok(Data::Float(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Data, E> {
        Ok(Data::Text(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Data, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = seq.next_element()? {
            items.push(item);
        }
        Ok(Data::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Data, A::Error> {
        let mut entries = Vec::new();
        while let Some(key) = map.next_key::<Text>()? {
            if self.skips_keys && !is_read_in_managed_fields(&key) {
                map.next_value::<IgnoredAny>()?;
                continue;
            }
            let skips_keys = match key.as_str() {
                "fieldsV1" => true,
                // Everything below these two is read.
                "f:annotations" | "f:behavior" | "f:resources" => false,
                _ => self.skips_keys,
            };
            entries.push((key, map.next_value_seed(ValueVisitor { skips_keys })?));
        }
        Ok(Data::Map(entries))
    }
}
