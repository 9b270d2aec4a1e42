//! The types of CEL values, with a bound on the size of each.

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Bool,
    Number,
    /// Its size, where a name or a label counts as 1.
    String(u64),
    Object(Vec<(&'static str, Type)>),
    /// The most items, and their type.
    List(u64, Box<Type>),
    /// The most entries, and the type of their values.
    Map(u64, Box<Type>),
    /// Only its size is known.
    Any(u64),
}

pub const STRING: Type = Type::String(1);

impl Type {
    pub fn list(items: u64, item: Type) -> Type {
        Type::List(items, Box::new(item))
    }

    pub fn map(entries: u64, value: Type) -> Type {
        Type::Map(entries, Box::new(value))
    }

    /// How many values it can hold in all, which is what copying or comparing it costs.
    pub fn size(&self) -> u64 {
        match self {
            Type::Bool | Type::Number => 1,
            Type::String(size) | Type::Any(size) => *size,
            Type::Object(fields) => fields
                .iter()
                .fold(1, |sum, (_, field)| sum.saturating_add(field.size())),
            Type::List(items, item) | Type::Map(items, item) => {
                items.saturating_mul(item.size()).saturating_add(1)
            }
        }
    }

    /// A type that covers both.
    pub fn or(self, other: Type) -> Type {
        match (self, other) {
            (a, b) if a == b => a,
            (Type::String(a), Type::String(b)) => Type::String(a.max(b)),
            (Type::List(0, _), list @ Type::List(..))
            | (list @ Type::List(..), Type::List(0, _)) => list,
            (Type::List(a, first), Type::List(b, second)) => {
                Type::list(a.max(b), first.or(*second))
            }
            (a, b) => Type::Any(a.size().max(b.size())),
        }
    }

    /// The type of `self + other`.
    pub fn plus(self, other: Type) -> Type {
        match (self, other) {
            (Type::Number, _) | (_, Type::Number) => Type::Number,
            (Type::String(a), Type::String(b)) => Type::String(a.saturating_add(b)),
            (Type::List(0, _), list) | (list, Type::List(0, _)) => list,
            (Type::List(a, first), Type::List(b, second)) => {
                Type::list(a.saturating_add(b), first.or(*second))
            }
            (a, b) => Type::Any(a.size().saturating_add(b.size())),
        }
    }

    /// `a number`. `None` if it is not known.
    pub fn words(&self) -> Option<&'static str> {
        match self {
            Type::Bool => Some("true or false"),
            Type::Number => Some("a number"),
            Type::String(_) => Some("a string"),
            Type::List(..) => Some("a list"),
            Type::Object(_) | Type::Map(..) => Some("a map"),
            Type::Any(_) => None,
        }
    }
}
