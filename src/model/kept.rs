//! Drops from a workload or ConfigMap what no rule reads of its variables. A pool's size always stays.

use std::collections::BTreeSet;

use super::env::{Env, ValueFrom};
use super::keda::trigger::may_be_a_password;
use super::object::{Object, Spec};
use super::pool_names::is_part_of_a_pool;
use super::setting::Setting;
use crate::text::Text;

/// Those of variables, or of a ConfigMap's keys.
pub type Names = BTreeSet<Text>;

/// That of each container that has one.
pub fn environments(object: &Object) -> impl Iterator<Item = &Env> {
    let pod = match &object.spec {
        Spec::Workload(workload) => workload.pod.as_deref(),
        _ => None,
    };
    let containers = pod.into_iter().flat_map(|pod| &pod.containers);
    containers.filter_map(|container| container.env.as_deref())
}

fn environments_mut(object: &mut Object) -> impl Iterator<Item = &mut Env> {
    let pod = match &mut object.spec {
        Spec::Workload(workload) => workload.pod.as_deref_mut(),
        _ => None,
    };
    let containers = pod.into_iter().flat_map(|pod| &mut pod.containers);
    containers.filter_map(|container| container.env.as_deref_mut())
}

/// The values that the object itself holds, each with its name.
pub fn settings(object: &Object) -> impl Iterator<Item = (&Text, &Setting)> {
    let data = match &object.spec {
        Spec::ConfigMap(config_map) => &config_map.data[..],
        _ => &[],
    };
    let variables = environments(object).flat_map(|env| &env.variables);
    let values = variables.filter_map(|(name, from)| match from {
        ValueFrom::Value(setting) => Some((name, setting)),
        _ => None,
    });
    values.chain(data.iter().map(|(key, setting)| (key, setting)))
}

/// The names whose digits were dropped.
pub fn dropped(object: &Object) -> Names {
    let dropped = settings(object).filter(|(_, setting)| **setting == Setting::NotKept);
    dropped.map(|(name, _)| name.clone()).collect()
}

/// The names whose digits stay only while a rule reads them.
pub fn droppable(object: &Object) -> Names {
    let numbers =
        settings(object).filter(|(name, setting)| setting.has_digits() && !is_part_of_a_pool(name));
    numbers.map(|(name, _)| name.clone()).collect()
}

pub fn drop_digits(object: &mut Object, names: &Names) {
    let drop_from = |name: &Text, setting: &mut Setting| {
        if setting.has_digits() && names.contains(name) {
            *setting = Setting::NotKept;
        }
    };
    if let Spec::ConfigMap(config_map) = &mut object.spec {
        for (key, setting) in &mut config_map.data {
            drop_from(key, setting);
        }
    }
    for (name, from) in environments_mut(object).flat_map(|env| &mut env.variables) {
        if let ValueFrom::Value(setting) = from {
            drop_from(name, setting);
        }
    }
}

/// What the journal keeps. Of the variables that are not among `needed`, hosts and references stay, and otherwise not even the name.
pub fn abridged(object: &Object, needed: &Names) -> Object {
    let mut object = object.clone();
    let stays = |name: &Text, setting: &Setting| {
        matches!(setting, Setting::Connection(_))
            || needed.contains(name)
            || is_part_of_a_pool(name)
    };

    if let Spec::ConfigMap(config_map) = &mut object.spec
        && config_map.complete_for.0.is_none()
    {
        let count = config_map.data.len();
        config_map.data.retain(|(key, setting)| stays(key, setting));
        if config_map.data.len() < count {
            config_map.complete_for.0 = Some(needed.iter().cloned().collect());
        }
    }
    for env in environments_mut(&mut object).filter(|env| env.complete_for.0.is_none()) {
        // A blank entry holds the place, since a finding names a variable by its position.
        let blank = (Text::default(), ValueFrom::Value(Setting::NotKept));
        for entry in &mut env.variables {
            if matches!(&entry.1, ValueFrom::Value(setting) if !stays(&entry.0, setting)) {
                *entry = blank.clone();
                env.complete_for
                    .0
                    .get_or_insert_with(|| needed.iter().cloned().collect());
            }
        }
        while env.variables.pop_if(|entry| *entry == blank).is_some() {}
    }
    for trigger in object
        .triggers_mut()
        .into_iter()
        .flat_map(|triggers| &mut triggers.list)
    {
        trigger.variables.retain(|(key, name)| {
            name.as_ref()
                .is_none_or(|name| !may_be_a_password(key, name))
        });
    }
    object
}

/// Whether the cache's `stored` is what the journal has as `pending`, as far as both have kept it.
pub fn is_stored_as(pending: &Object, stored: &Object) -> bool {
    let names = settings(pending).map(|(name, _)| name.clone()).collect();
    let mut pending = pending.clone();
    drop_digits(&mut pending, &dropped(stored));
    pending == abridged(stored, &names)
}
