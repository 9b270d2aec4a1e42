//! The variables and ConfigMap keys whose numbers a claim or a recognised pool can read. The webhook keeps no others.
//!
//! This goes by names alone, so the answer holds whichever of a variable's sources comes to win.

use super::keys::IndexKey;
use super::view::View;
use crate::model::env::{ConfigMap, ValueFrom};
use crate::model::id::Id;
use crate::model::kept::{self, Names};
use crate::model::object::{Object, Spec};
use crate::model::pool_names::is_part_of_a_pool;
use crate::model::setting::{self, Setting};

impl View<'_> {
    /// Those of `object`, which is a workload or a ConfigMap, together with `also`.
    pub fn needed_of(&self, object: &Object, also: Names) -> Names {
        let Spec::ConfigMap(config_map) = &object.spec else {
            return self.needed_variables(object, also);
        };
        let mut keys = also;
        for reader in self.objects(&IndexKey::Reading(object.meta.id.clone())) {
            let variables = self.needed_variables(reader, Names::new());
            keys.extend(keys_behind(reader, &variables, &object.meta.id, config_map));
        }
        keys
    }

    /// What the journal keeps of `object`: all that this view needs of it, or that `before` would.
    pub fn abridged(&self, object: &Object, before: &View) -> Object {
        let needed = self.needed_of(object, before.needed_of(object, Names::new()));
        kept::abridged(object, &needed)
    }

    /// The objects of `cache` that lack a number which this view needs for these scale targets, each with the names that it needs.
    pub fn lacking(&self, targets: impl IntoIterator<Item = Id>, cache: &View) -> Vec<(Id, Names)> {
        let mut needed = Vec::new();
        for target in targets {
            let Some((workload, _)) = self.scale_target(&target).template() else {
                continue;
            };
            let variables = self.needed_variables(workload, Names::new());
            for id in workload.config_maps() {
                if let Some(config_map) = self.get::<ConfigMap>(&id) {
                    needed.push((
                        id.clone(),
                        keys_behind(workload, &variables, &id, &config_map),
                    ));
                }
            }
            needed.push((workload.meta.id.clone(), variables));
        }
        needed.retain(|(id, names)| {
            !names.is_empty()
                && cache
                    .object(id)
                    .is_some_and(|kept| !kept::dropped(kept).is_disjoint(names))
        });
        needed
    }

    fn needed_variables(&self, workload: &Object, mut names: Names) -> Names {
        if kept::environments(workload).next().is_none() {
            return names;
        }
        for id in self.targets_affected_by(workload) {
            let target = self.scale_target(&id);
            for budget in self.budgets_named(&target) {
                let amounts = target.amounts_claimed(self, budget);
                let variables = amounts.flat_map(|(amount, _)| amount.variables());
                names.extend(variables.map(|variable| variable.name.clone()));
            }
        }
        // A value can refer only to the entries before it, so one pass from the end finds them all.
        for env in kept::environments(workload) {
            for (name, from) in env.variables.iter().rev() {
                if let ValueFrom::Value(Setting::Expanded(written)) = from
                    && names.contains(name)
                {
                    names.extend(setting::references(written).map(Into::into));
                }
            }
        }
        names
    }
}

/// The keys of the ConfigMap `id` from which `workload` may take these variables, or a pool.
fn keys_behind(workload: &Object, variables: &Names, id: &Id, config_map: &ConfigMap) -> Names {
    let mut keys = Names::new();
    for env in kept::environments(workload) {
        for (name, from) in &env.variables {
            if let ValueFrom::ConfigMap(reference) = from
                && reference.name == id.name
                && (variables.contains(name) || is_part_of_a_pool(name))
            {
                keys.insert(reference.key.clone());
            }
        }
        for import in &env.imports {
            if import.is_secret || import.name != id.name {
                continue;
            }
            let prefix = import.prefix.as_str();
            let imported = variables
                .iter()
                .filter_map(|name| name.strip_prefix(prefix));
            keys.extend(imported.map(Into::into));
            if !prefix.is_empty() {
                let own = config_map.data.iter().map(|(key, _)| key);
                keys.extend(
                    own.filter(|key| is_part_of_a_pool(&format!("{prefix}{key}")))
                        .cloned(),
                );
            }
        }
    }
    keys
}
