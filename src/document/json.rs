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

/// Of a managed-fields entry, which is half of what an API server sends, only this path is ever read.
const OWNED_REPLICAS: &[&str] = &["f:spec", "f:replicas"];

#[derive(Clone, Copy, Default)]
struct ValueVisitor {
    /// If not empty, the one path to keep. The rest is skipped without being built.
    only: &'static [&'static str],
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
        // Room for a typical map spares most of them a second allocation.
        let mut entries = Vec::with_capacity(8);
        while let Some(key) = map.next_key::<Text>()? {
            let only = match self.only.split_first() {
                Some((wanted, rest)) if key == *wanted => rest,
                Some(_) => {
                    map.next_value::<IgnoredAny>()?;
                    continue;
                }
                None if key == "fieldsV1" => OWNED_REPLICAS,
                None => &[],
            };
            entries.push((key, map.next_value_seed(ValueVisitor { only })?));
        }
        Ok(Data::Map(entries))
    }
}
