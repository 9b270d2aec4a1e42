//! The document tree that files, watches and reviews all decode from.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::FixedState;
use jsonptr::{Pointer, PointerBuf};

use crate::redact;
use crate::text::{self, Text};

/// A byte range in the document's source. A map or list takes the span of its key.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Value {
    pub data: Data,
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
    data: Data::Null,
    span: Span { start: 0, end: 0 },
};

/// A value that is not what its field needs.
#[derive(Debug)]
pub struct Mismatch<'a> {
    pub value: &'a Value,
    pub problem: String,
}

pub type Read<'a, T> = Result<T, Mismatch<'a>>;

impl Value {
    /// The value under `key`. As in Kubernetes, absent and null are the same.
    pub fn get(&self, key: &str) -> &Value {
        self.entries()
            .iter()
            .find(|(name, _)| name == key)
            .map_or(&ABSENT, |(_, child)| child)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        let Data::Map(entries) = &mut self.data else {
            return None;
        };
        let (_, child) = entries.iter_mut().find(|(name, _)| name == key)?;
        Some(child)
    }

    /// Calls `edit` on every string in this tree.
    pub fn edit_texts(&mut self, edit: &mut impl FnMut(&mut Value)) {
        match &mut self.data {
            Data::Text(_) => edit(self),
            Data::List(items) => items.iter_mut().for_each(|item| item.edit_texts(edit)),
            Data::Map(entries) => entries
                .iter_mut()
                .for_each(|(_, child)| child.edit_texts(edit)),
            _ => {}
        }
    }

    pub fn at(&self, keys: &[&str]) -> &Value {
        keys.iter().fold(self, |parent, key| parent.get(key))
    }

    /// The same for keys that are separated by `/`.
    pub fn at_path(&self, path: &str) -> &Value {
        path.split('/').fold(self, Value::get)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    pub fn present(&self) -> Option<&Value> {
        if self.is_null() { None } else { Some(self) }
    }

    pub fn is_true(&self) -> bool {
        matches!(self.data, Data::Bool(true))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.data, Data::Map(_))
    }

    pub fn entries(&self) -> &[(Text, Value)] {
        match &self.data {
            Data::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn items(&self) -> &[Value] {
        match &self.data {
            Data::List(items) => items,
            _ => &[],
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.data {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Any scalar as text, and anything else as the empty text.
    pub fn to_text(&self) -> Text {
        match &self.data {
            Data::Text(text) => text.clone(),
            Data::Bool(value) => value.to_string().into(),
            Data::Int(value) => value.to_string().into(),
            Data::Float(value) => value.to_string().into(),
            _ => Text::default(),
        }
    }

    pub fn mismatch(&self, problem: impl Into<String>) -> Mismatch<'_> {
        Mismatch {
            value: self,
            problem: problem.into(),
        }
    }

    /// Passes `found` on if this value has the wanted type or is absent.
    fn expect<T>(&self, wanted: &str, found: Option<T>) -> Read<'_, Option<T>> {
        if found.is_some() || self.is_null() {
            return Ok(found);
        }
        Err(self.wrong_type(wanted))
    }

    fn wrong_type(&self, wanted: &str) -> Mismatch<'_> {
        self.mismatch(format!("must be {wanted}, not {self}"))
    }

    /// A scalar in place of a list or a map is often all that was meant to go into it, such as `PASSWORD=…` under `env`.
    fn no_collection(&self, wanted: &str) -> Mismatch<'_> {
        let found = match self.data {
            Data::Text(_) => "a string",
            Data::Int(_) | Data::Float(_) => "a number",
            _ => return self.wrong_type(wanted),
        };
        self.mismatch(format!("must be {wanted}, not {found}"))
    }

    pub fn text(&self) -> Read<'_, Option<&str>> {
        self.expect("a string", self.as_str())
    }

    pub fn bool(&self) -> Read<'_, Option<bool>> {
        let found = match self.data {
            Data::Bool(value) => Some(value),
            _ => None,
        };
        self.expect("true or false", found)
    }

    /// A whole number. kubectl sends `10.0` as `10`.
    pub fn int(&self) -> Read<'_, Option<i64>> {
        let found = match self.data {
            Data::Int(value) => Some(value),
            Data::Float(value) if value.fract() == 0.0 => Some(value as i64),
            _ => None,
        };
        self.expect("a whole number", found)
    }

    pub fn number(&self) -> Read<'_, Option<f64>> {
        let found = match self.data {
            Data::Int(value) => Some(value as f64),
            Data::Float(value) => Some(value),
            _ => None,
        };
        self.expect("a number", found)
    }

    /// An absent list is empty.
    pub fn list(&self) -> Read<'_, &[Value]> {
        match self.data {
            Data::List(_) | Data::Null => Ok(self.items()),
            _ => Err(self.no_collection("a list")),
        }
    }

    /// This value, if it is a map or absent.
    pub fn map(&self) -> Read<'_, &Value> {
        match self.data {
            Data::Map(_) | Data::Null => Ok(self),
            _ => Err(self.no_collection("a map")),
        }
    }

    pub fn texts(&self) -> Read<'_, Vec<Text>> {
        self.list()?
            .iter()
            .map(|item| Ok(item.text()?.unwrap_or_default().into()))
            .collect()
    }

    /// The entry or item that one token of a pointer names.
    pub fn child(&self, key: &str) -> Option<&Value> {
        match &self.data {
            Data::List(items) => items.get(key.parse::<usize>().ok()?),
            _ => self
                .entries()
                .iter()
                .find(|(name, _)| name == key)
                .map(|(_, child)| child),
        }
    }

    /// The value at `pointer`, or its nearest present parent.
    pub fn nearest(&self, pointer: &Pointer) -> &Value {
        let mut nearest = self;
        for token in pointer.tokens() {
            let Some(child) = nearest.child(&token.decoded()) else {
                break;
            };
            nearest = child;
        }
        nearest
    }

    /// Where `wanted` sits below this value. It is a search, so that only errors pay for their paths.
    pub fn pointer_to(&self, wanted: &Value) -> Option<PointerBuf> {
        if std::ptr::eq(self, wanted) {
            return Some(PointerBuf::root());
        }
        for (key, child) in self.entries() {
            if let Some(pointer) = child.pointer_to(wanted) {
                return Some(pointer.with_leading_token(key.as_str()));
            }
        }
        for (index, child) in self.items().iter().enumerate() {
            if let Some(pointer) = child.pointer_to(wanted) {
                return Some(pointer.with_leading_token(index));
            }
        }
        None
    }

    /// A hash of the content, which the order of keys, null values and keys named `without` do not change.
    pub fn digest(&self, without: &str) -> u64 {
        let mut hasher = FixedState::default().build_hasher();
        match &self.data {
            Data::Map(entries) => {
                // A sum is the same in any order.
                let mut sum = 0u64;
                for (key, child) in entries {
                    if key != without && !child.is_null() {
                        let hash = FixedState::default().hash_one((key, child.digest(without)));
                        sum = sum.wrapping_add(hash);
                    }
                }
                sum.hash(&mut hasher);
            }
            Data::List(items) => {
                for item in items {
                    item.digest(without).hash(&mut hasher);
                }
            }
            Data::Text(text) => text.hash(&mut hasher),
            _ => self.to_text().hash(&mut hasher),
        }
        hasher.finish()
    }
}

impl Mismatch<'_> {
    /// The problem with its field's path before it: `spec.replicas must be a whole number, not ...`.
    pub fn describe(&self, root: &Value) -> String {
        match root.pointer_to(self.value) {
            Some(pointer) if !pointer.is_root() => {
                format!("{} {}", text::path(&pointer), self.problem)
            }
            _ => self.problem.clone(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.data {
            Data::Null => f.write_str("nothing"),
            Data::Bool(value) => write!(f, "the boolean {value}"),
            Data::Int(_) | Data::Float(_) => write!(f, "the number {}", self.to_text()),
            Data::Text(text) => write!(f, "the string \"{}\"", redact::quoted(text)),
            Data::List(_) => f.write_str("a list"),
            Data::Map(_) => f.write_str("a map"),
        }
    }
}

impl From<Data> for Value {
    fn from(data: Data) -> Self {
        Value {
            data,
            span: Span::default(),
        }
    }
}
