//! Reads a JSON value as its difference from a tree. An update changes little of an object, so its two versions can share one tree.

use std::{fmt, mem};

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::json::Keep;
use super::value::{Data, Value};
use crate::text::Text;

/// What turns one tree into another.
#[derive(Debug)]
pub enum Difference {
    /// The other tree is this one.
    Whole(Data),
    /// Both have the same keys or as many items. Those at these positions differ, and no others.
    Within(Vec<(usize, Difference)>),
}

impl Difference {
    const NONE: Difference = Difference::Within(Vec::new());

    pub fn is_none(&self) -> bool {
        matches!(self, Difference::Within(children) if children.is_empty())
    }

    /// Turns the tree that this was read against into the other. A second call turns it back.
    pub fn swap(&mut self, tree: &mut Value) {
        let children = match self {
            Difference::Whole(other) => return mem::swap(other, &mut tree.data),
            Difference::Within(children) => children,
        };
        for (position, difference) in children {
            match &mut tree.data {
                Data::List(items) => difference.swap(&mut items[*position]),
                Data::Map(entries) => difference.swap(&mut entries[*position].1),
                _ => {}
            }
        }
    }
}

/// Reads as much of a value as `keep` says, and gives its difference from `tree`.
#[derive(Clone, Copy)]
pub struct Against<'a> {
    pub tree: &'a Value,
    pub keep: Keep,
}

impl Against<'_> {
    fn scalar(self, other: Data) -> Difference {
        let is_the_same = match (&self.tree.data, &other) {
            (Data::Null, Data::Null) => true,
            (Data::Bool(own), Data::Bool(other)) => own == other,
            (Data::Int(own), Data::Int(other)) => own == other,
            (Data::Float(own), Data::Float(other)) => own == other,
            _ => false,
        };
        if is_the_same {
            Difference::NONE
        } else {
            Difference::Whole(other)
        }
    }
}

/// The children that were read before a map or list turned out to have another shape.
fn read_so_far<T: Clone>(
    own: &[T],
    differing: Vec<(usize, Difference)>,
    value_of: fn(&mut T) -> &mut Value,
) -> Vec<T> {
    let mut children = own.to_vec();
    for (position, mut difference) in differing {
        difference.swap(value_of(&mut children[position]));
    }
    children
}

impl<'de> DeserializeSeed<'de> for Against<'_> {
    type Value = Difference;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Difference, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Against<'_> {
    type Value = Difference;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.keep.expecting(f)
    }

    fn visit_unit<E>(self) -> Result<Difference, E> {
        Ok(self.scalar(Data::Null))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Difference, E> {
        Ok(self.scalar(Data::Bool(value)))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Difference, E> {
        Ok(self.scalar(Data::Int(value)))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Difference, E> {
        Ok(self.scalar(self.keep.visit_u64(value)?))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Difference, E> {
        Ok(self.scalar(Data::Float(value)))
    }

    fn visit_str<E>(self, value: &str) -> Result<Difference, E> {
        if self.tree.as_str() == Some(value) {
            Ok(Difference::NONE)
        } else {
            Ok(Difference::Whole(Data::Text(value.into())))
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Difference, A::Error> {
        let keep = self.keep;
        let Data::List(own) = &self.tree.data else {
            return keep.visit_seq(seq).map(Difference::Whole);
        };
        let mut differing = Vec::new();
        for (position, tree) in own.iter().enumerate() {
            match seq.next_element_seed(Against { tree, keep })? {
                Some(difference) if difference.is_none() => {}
                Some(difference) => differing.push((position, difference)),
                None => {
                    let items = read_so_far(&own[..position], differing, |item| item);
                    return Ok(Difference::Whole(Data::List(items)));
                }
            }
        }
        let Some(further) = seq.next_element_seed(keep)? else {
            return Ok(Difference::Within(differing));
        };
        let mut items = read_so_far(own, differing, |item| item);
        items.push(further);
        keep.finish_list(items, seq).map(Difference::Whole)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Difference, A::Error> {
        let Data::Map(own) = &self.tree.data else {
            return self.keep.visit_map(map).map(Difference::Whole);
        };
        let mut differing = Vec::new();
        let mut position = 0;
        loop {
            // Only the entries before the first difference are known to be in this map too.
            let shared = differing.first().map_or(position, |(first, _)| *first);
            let next = self.keep.next_key(&mut map, &own[..shared])?;
            match (next, own.get(position)) {
                (None, None) => return Ok(Difference::Within(differing)),
                (Some((key, keep)), Some((own_key, tree))) if key == own_key.as_str() => {
                    let difference = map.next_value_seed(Against { tree, keep })?;
                    if !difference.is_none() {
                        differing.push((position, difference));
                    }
                    position += 1;
                }
                (next, _) => {
                    let mut entries =
                        read_so_far(&own[..position], differing, |entry| &mut entry.1);
                    let Some((key, keep)) = next else {
                        return Ok(Difference::Whole(Data::Map(entries)));
                    };
                    entries.push((Text::new(key), map.next_value_seed(keep)?));
                    return self.keep.finish_map(entries, map).map(Difference::Whole);
                }
            }
        }
    }
}
