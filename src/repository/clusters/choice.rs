//! One cluster out of a repository, for the commands that work on one.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use crate::index::Index;
use crate::model::loaded::{Certainty, Destination, LoadedSource};
use crate::model::object::Object;
use crate::model::omitted_namespaces;
use crate::text::{self, Text};

#[derive(Debug, thiserror::Error)]
pub enum ChoiceError {
    #[error("{kind} {name} is deployed by both {first} and {second}; choose one with --cluster")]
    Several {
        kind: Text,
        name: Text,
        first: Text,
        second: Text,
    },
    #[error("found no root or cluster named {name}; there are: {known}")]
    Unknown { name: String, known: String },
}

/// The cluster of this name, or the only one. With a `namespace`, only what is in that can make a second.
pub fn one(
    sources: &[LoadedSource],
    name: Option<&str>,
    namespace: Option<&str>,
) -> Result<Index, ChoiceError> {
    let chosen = match name {
        Some(name) => named(sources, name)?,
        None => sources
            .iter()
            .filter(|source| is_a_default(source))
            .collect(),
    };
    check_is_one(&chosen, namespace)?;
    Ok(applied(&chosen))
}

/// Where several roots define one object, the last counts.
pub fn everything(sources: &[LoadedSource]) -> Index {
    applied(&Vec::from_iter(
        sources.iter().filter(|source| is_a_default(source)),
    ))
}

/// A chart that nothing deploys counts once, with its defaults.
fn is_a_default(source: &LoadedSource) -> bool {
    !source.is_one_of_several() && source.certainty != Certainty::SwitchedOn
}

fn names_of(source: &LoadedSource) -> BTreeSet<Text> {
    let own = source.root_name().into_iter().chain(source.cluster.clone());
    own.chain(source.destinations.iter().map(Destination::name))
        .collect()
}

fn runs_pods(object: &Object) -> bool {
    object.is_scalable() || object.defines_scaling()
}

/// With the plain files, and the roots that run nothing, such as one that only holds budgets. The named ones come last, and win.
fn named<'a>(
    sources: &'a [LoadedSource],
    name: &str,
) -> Result<Vec<&'a LoadedSource>, ChoiceError> {
    let (own, mut others): (Vec<_>, Vec<_>) = sources
        .iter()
        .partition(|source| names_of(source).contains(name));
    if own.is_empty() {
        let in_use = sources.iter().filter(|source| !source.objects.is_empty());
        let known = BTreeSet::from_iter(in_use.flat_map(names_of));
        let known: Vec<_> = known.iter().map(Text::to_string).collect();
        return Err(ChoiceError::Unknown {
            name: name.into(),
            known: if known.is_empty() {
                "none".into()
            } else {
                text::first_few(&known)
            },
        });
    }
    others.retain(|source| {
        let runs_nothing = !source.objects.iter().any(|object| runs_pods(object));
        source.cluster.is_none() && is_a_default(source) && (source.root.is_none() || runs_nothing)
    });
    Ok([others, own].concat())
}

/// Two roots that deploy one name are two environments, unless they are known to go to one cluster and use different namespaces.
fn check_is_one(sources: &[&LoadedSource], namespace: Option<&str>) -> Result<(), ChoiceError> {
    let mut first_by_name = HashMap::default();
    for source in sources {
        let Some(root) = &source.root else { continue };
        for object in source.objects.iter().filter(|object| runs_pods(object)) {
            let id = &object.meta.id;
            if namespace.is_some_and(|only| !id.namespace.is_empty() && id.namespace != only) {
                continue;
            }
            let (other, other_id) = *first_by_name
                .entry((&id.kind, &id.name))
                .or_insert((*source, id));
            let is_beside_it = other_id != id && !names_of(other).is_disjoint(&names_of(source));
            if !std::ptr::eq(other, *source) && !is_beside_it {
                return Err(ChoiceError::Several {
                    kind: id.kind.clone(),
                    name: id.name.clone(),
                    first: other.root_name().unwrap_or_default(),
                    second: root.name(),
                });
            }
        }
    }
    Ok(())
}

/// As in `kubectl apply`, what has no namespace goes to the default one.
fn applied(sources: &[&LoadedSource]) -> Index {
    let objects = sources.iter().flat_map(|source| &source.objects);
    let mut objects: Vec<_> = objects.cloned().collect();
    omitted_namespaces::pair(&mut objects);
    for object in &mut objects {
        if omitted_namespaces::is_omitted(object) {
            *object = Arc::new(object.moved_to(&"default".into()));
        }
    }
    Index::from_iter(objects)
}
