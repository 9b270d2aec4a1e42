//! Reads documents into k8s-openapi's types, more leniently than the API server would.
//!
//! An export may have been written or trimmed by hand. So an unquoted `True` or `1` serves as a string, `2.0` serves
//! as an integer, and null is the same as absent. A field that still does not fit is named as a gap and taken as
//! absent, so that the rest of its document is not lost with it.

use jsonptr::{PointerBuf, Token};
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde_json::Value as Json;

use super::gaps::Gaps;
use crate::document::Value;

/// Each bad field costs another pass over its document.
const MOST_BAD_FIELDS: usize = 20;

/// Reads a whole document, whatever its `apiVersion` says.
pub fn document<T: DeserializeOwned + Default>(document: &Value, gaps: &mut Gaps) -> T {
    let mut json = document.to_json();
    if let Some(fields) = json.as_object_mut() {
        fields.remove("apiVersion");
    }
    read(json, PointerBuf::root(), document, gaps)
}

/// Reads one top-level field of a document, such as `status`.
pub fn field<T: DeserializeOwned + Default>(document: &Value, key: &str, gaps: &mut Gaps) -> T {
    let json = document.get(key).to_json();
    read(json, PointerBuf::from_tokens([key]), document, gaps)
}

/// `json` is the part of `document` at `base`.
fn read<T: DeserializeOwned + Default>(
    mut json: Json,
    base: PointerBuf,
    document: &Value,
    gaps: &mut Gaps,
) -> T {
    for _ in 0..MOST_BAD_FIELDS {
        if json.is_null() {
            return T::default();
        }
        let root = Lenient {
            key: None,
            json: &json,
        };
        let bad = match T::deserialize(root) {
            Ok(value) => return value,
            Err(bad) => bad,
        };
        gaps.add_field(document, &base.concat(&bad.at), &bad);
        if let Some(value) = json.pointer_mut(bad.at.as_str()) {
            *value = Json::Null;
        }
    }
    gaps.add_field(document, &base, "too many of its fields are invalid");
    T::default()
}

#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
struct BadField {
    at: PointerBuf,
    problem: String,
}

impl de::Error for BadField {
    fn custom<T: std::fmt::Display>(problem: T) -> BadField {
        BadField {
            at: PointerBuf::root(),
            problem: problem.to_string(),
        }
    }
}

struct Lenient<'a> {
    /// The value's key or position in its parent.
    key: Option<Token<'a>>,
    json: &'a Json,
}

impl<'a> Lenient<'a> {
    /// `None` for null, which is left out of its map or list.
    fn child(key: Token<'a>, json: &'a Json) -> Option<Lenient<'a>> {
        if json.is_null() {
            return None;
        }
        Some(Lenient {
            key: Some(key),
            json,
        })
    }

    fn visit<'de, V: Visitor<'de>>(&self, visitor: V) -> Result<V::Value, BadField> {
        match self.json {
            Json::Null => visitor.visit_unit(),
            Json::Bool(value) => visitor.visit_bool(*value),
            Json::String(text) => visitor.visit_str(text),
            Json::Number(number) => {
                let float = number.as_f64().unwrap_or_default();
                let whole = number.as_i64().unwrap_or(float as i64);
                if whole as f64 == float {
                    visitor.visit_i64(whole)
                } else {
                    visitor.visit_f64(float)
                }
            }
            Json::Array(items) => {
                let items = items
                    .iter()
                    .enumerate()
                    .filter_map(|(position, item)| Lenient::child(Token::from(position), item));
                visitor.visit_seq(SeqDeserializer::new(items))
            }
            Json::Object(fields) => {
                let fields = fields.iter().filter_map(|(key, value)| {
                    Some((key.as_str(), Lenient::child(Token::new(key), value)?))
                });
                visitor.visit_map(MapDeserializer::new(fields))
            }
        }
    }
}

impl<'de> Deserializer<'de> for Lenient<'_> {
    type Error = BadField;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, BadField> {
        let mut result = self.visit(visitor);
        if let Err(bad) = &mut result
            && let Some(key) = self.key
        {
            bad.at.push_front(key);
        }
        result
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, BadField> {
        match self.json {
            Json::Bool(_) | Json::Number(_) => visitor.visit_string(self.json.to_string()),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, BadField> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, BadField> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str bytes byte_buf unit unit_struct seq tuple
        tuple_struct map struct enum identifier ignored_any
    }
}

impl IntoDeserializer<'_, BadField> for Lenient<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::PodStatus;
    use serde_json::json;

    use super::*;

    fn pod_status(status: Json) -> (PodStatus, Vec<String>) {
        let pod = json!({"kind": "Pod", "metadata": {"name": "api-0"}, "status": status});
        let mut gaps = Gaps::default();
        let status = field(&serde_json::from_value(pod).unwrap(), "status", &mut gaps);
        (status, gaps.lines().collect())
    }

    #[test]
    fn a_bad_field_costs_only_itself() {
        let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": "noon"});
        let (status, gaps) = pod_status(json!({"phase": "Running", "conditions": [7, ready]}));
        assert_eq!(status.phase.unwrap(), "Running");
        assert_eq!(status.conditions.unwrap()[0].status, "True");
        assert_eq!(gaps.len(), 2);
        assert!(gaps[0].starts_with("status.conditions[0] of Pod api-0"));
        assert!(gaps[1].starts_with("status.conditions[1].lastTransitionTime of Pod api-0"));
    }

    #[test]
    fn reading_gives_up_on_very_many_bad_fields() {
        let (status, gaps) = pod_status(json!({"conditions": vec![7; 1000]}));
        assert_eq!(status, PodStatus::default());
        assert_eq!(gaps.len(), MOST_BAD_FIELDS + 1);
    }
}
