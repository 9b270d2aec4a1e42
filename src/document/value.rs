//! The document tree that files, watches and reviews all decode from.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::FixedState;
use jsonptr::{Pointer, PointerBuf};
use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};

use crate::text::{self, Text};

/// A byte range in the document's source. A map or list takes the span of its key.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Value {
    pub value: Data,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub enum Data {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Text),
    List(Vec<Value>),
    Map(Vec<(Text, Value)>),
}

pub static ABSENT: Value = Value {
    value: Data::Null,
    span: Span { start: 0, end: 0 },
};

/// A node that is not what its field needs.
#[derive(Debug)]
pub struct Mismatch<'a> {
    pub node: &'a Value,
    pub problem: String,
}

pub type Read<'a, T> = Result<T, Mismatch<'a>>;

impl Value {
    /// The value under `key`. As in Kubernetes, absent and null are the same.
    pub fn get(&self, key: &str) -> &Value {
        self.entries()
            .iter()
            .find(|(name, _)| name == key)
            .map_or(&ABSENT, |(_, node)| node)
    }

    pub fn at(&self, keys: &[&str]) -> &Value {
        keys.iter().fold(self, |node, key| node.get(key))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Data::Null)
    }

    pub fn present(&self) -> Option<&Value> {
        (!self.is_null()).then_some(self)
    }

    pub fn is_true(&self) -> bool {
        matches!(self.value, Data::Bool(true))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Data::Map(_))
    }

    pub fn entries(&self) -> &[(Text, Value)] {
        match &self.value {
            Data::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn items(&self) -> &[Value] {
        match &self.value {
            Data::List(items) => items,
            _ => &[],
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.value {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Any scalar as text, and anything else as the empty text.
    pub fn to_text(&self) -> Text {
        match &self.value {
            Data::Text(text) => text.clone(),
            Data::Bool(value) => value.to_string().into(),
            Data::Int(value) => value.to_string().into(),
            Data::Float(value) => value.to_string().into(),
            _ => Text::default(),
        }
    }

    pub fn mismatch(&self, problem: impl Into<String>) -> Mismatch<'_> {
        Mismatch {
            node: self,
            problem: problem.into(),
        }
    }

    fn expect<T>(&self, wanted: &str, found: Option<T>) -> Read<'_, Option<T>> {
        if found.is_some() || self.is_null() {
            return Ok(found);
        }
        Err(self.mismatch(format!("must be {wanted}, not {self}")))
    }

    pub fn text(&self) -> Read<'_, Option<&str>> {
        self.expect("a string", self.as_str())
    }

    pub fn bool(&self) -> Read<'_, Option<bool>> {
        self.expect(
            "true or false",
            if let Data::Bool(value) = self.value {
                Some(value)
            } else {
                None
            },
        )
    }

    /// A whole number. kubectl sends `10.0` as `10`.
    pub fn int(&self) -> Read<'_, Option<i64>> {
        let found = match self.value {
            Data::Int(value) => Some(value),
            Data::Float(value) if value.fract() == 0.0 => Some(value as i64),
            _ => None,
        };
        self.expect("a whole number", found)
    }

    pub fn number(&self) -> Read<'_, Option<f64>> {
        let found = match self.value {
            Data::Int(value) => Some(value as f64),
            Data::Float(value) => Some(value),
            _ => None,
        };
        self.expect("a number", found)
    }

    pub fn list(&self) -> Read<'_, &[Value]> {
        self.expect("a list", matches!(self.value, Data::List(_)).then_some(()))
            .map(|_| self.items())
    }

    pub fn map(&self) -> Read<'_, &Value> {
        self.expect("a map", self.is_map().then_some(()))
            .map(|_| self)
    }

    pub fn texts(&self) -> Read<'_, Vec<Text>> {
        self.list()?
            .iter()
            .map(|item| Ok(item.text()?.unwrap_or_default().into()))
            .collect()
    }

    /// The entry or item that one token of a pointer names.
    pub fn child(&self, key: &str) -> Option<&Value> {
        match &self.value {
            Data::List(items) => items.get(key.parse::<usize>().ok()?),
            _ => self
                .entries()
                .iter()
                .find(|(name, _)| name == key)
                .map(|(_, child)| child),
        }
    }

    pub fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Data::Null => serde_json::Value::Null,
            Data::Bool(value) => (*value).into(),
            Data::Int(value) => (*value).into(),
            Data::Float(value) => (*value).into(),
            Data::Text(text) => text.as_str().into(),
            Data::List(items) => items.iter().map(Value::to_json).collect(),
            Data::Map(entries) => entries
                .iter()
                .map(|(key, node)| (key.as_str(), node.to_json()))
                .collect(),
        }
    }

    /// The node at `pointer`, or its nearest present parent.
    pub fn nearest(&self, pointer: &Pointer) -> &Value {
        let mut node = self;
        for token in pointer.tokens() {
            let Some(child) = node.child(&token.decoded()) else {
                break;
            };
            node = child;
        }
        node
    }

    /// Where `wanted` sits below this node. A search, so that only errors pay for their paths.
    pub fn pointer_to(&self, wanted: &Value) -> Option<PointerBuf> {
        if std::ptr::eq(self, wanted) {
            return Some(PointerBuf::root());
        }
        let in_map = self.entries().iter().find_map(|(key, node)| {
            Some(node.pointer_to(wanted)?.with_leading_token(key.as_str()))
        });
        in_map.or_else(|| {
            self.items()
                .iter()
                .enumerate()
                .find_map(|(index, node)| Some(node.pointer_to(wanted)?.with_leading_token(index)))
        })
    }

    /// A hash of the content, which the order of keys, null values and keys named `without` do not change.
    pub fn digest(&self, without: &str) -> u64 {
        let mut hasher = FixedState::default().build_hasher();
        match &self.value {
            Data::Map(entries) => {
                let kept = entries
                    .iter()
                    .filter(|(key, node)| key != without && !node.is_null());
                let hashes = kept
                    .map(|(key, node)| FixedState::default().hash_one((key, node.digest(without))));
                hashes.fold(0, u64::wrapping_add).hash(&mut hasher);
            }
            Data::List(items) => items
                .iter()
                .for_each(|item| item.digest(without).hash(&mut hasher)),
            _ => self.to_text().hash(&mut hasher),
        }
        hasher.finish()
    }
}

impl Mismatch<'_> {
    /// The problem with its field's path before it: `spec.replicas must be a whole number, not ...`.
    pub fn describe(&self, root: &Value) -> String {
        match root.pointer_to(self.node) {
            Some(pointer) if !pointer.is_root() => {
                format!("{} {}", text::path(&pointer), self.problem)
            }
            _ => self.problem.clone(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Data::Null => f.write_str("nothing"),
            Data::Bool(value) => write!(f, "the boolean {value}"),
            Data::Int(_) | Data::Float(_) => write!(f, "the number {}", self.to_text()),
            Data::Text(text) => write!(f, "the string \"{}\"", text::clip(text, 60)),
            Data::List(_) => f.write_str("a list"),
            Data::Map(_) => f.write_str("a map"),
        }
    }
}

impl From<Data> for Value {
    fn from(value: Data) -> Self {
        Value {
            value,
            span: Span::default(),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Reader::default().deserialize(deserializer)
    }
}

/// Of a managed-fields entry, which is half of what an API server sends, only this path is ever read.
const OWNED_REPLICAS: &[&str] = &["f:spec", "f:replicas"];

#[derive(Clone, Copy, Default)]
struct Reader {
    /// If not empty, the one path to keep. The rest is skipped without being built.
    only: &'static [&'static str],
}

impl<'de> DeserializeSeed<'de> for Reader {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self).map(Value::from)
    }
}

impl<'de> Visitor<'de> for Reader {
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
        Ok(i64::try_from(value).map_or(Data::Float(value as f64), Data::Int))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Data, E> {
        Ok(Data::Float(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Data, E> {
        Ok(Data::Text(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Data, A::Error> {
        std::iter::from_fn(|| seq.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Data::List)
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
            entries.push((key, map.next_value_seed(Reader { only })?));
        }
        Ok(Data::Map(entries))
    }
}
