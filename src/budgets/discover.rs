//! Drafts budgets by grouping workloads by the database host or Secret that they name. It sees no password, so it prints none.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use crate::index::links::{Endpoint, Link, Name, service_of};
use crate::index::pools::Pool;
use crate::index::{IndexKey, ScaleTarget, View};
use crate::model::amount::Amount;
use crate::model::budget::Budget;
use crate::model::database::ConnectionLimit;
use crate::model::id::Id;
use crate::model::kinds;
use crate::text::{Text, as_object_name, one_line, yaml_string};

/// What several workloads must share to be taken for the consumers of one database.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    InCluster(Id),
    /// With its namespace, if it is that of a Service.
    Host(Text),
    Secret {
        namespace: Text,
        name: Text,
    },
}

#[derive(Default)]
pub struct Draft {
    name: String,
    /// The limit, and the object that shows it.
    limit: Option<(ConnectionLimit, Id)>,
    hosts: BTreeSet<String>,
    secrets: BTreeSet<Text>,
    /// Each with the claim that follows its pool, if one is recognised.
    consumers: BTreeMap<Id, Option<Amount>>,
    /// What the recognised pools come to at the maximums.
    demand: i128,
    /// Whether that leaves out a consumer whose pool or maximum is not known.
    is_partial: bool,
}

/// Leaves out the databases that a budget already lists under `match`.
pub fn drafts(view: &View) -> Vec<Draft> {
    let budgets = view.linked::<Budget>(&IndexKey::Matching);
    let mut by_group = BTreeMap::<Group, Draft>::new();
    for target in view.all_scale_targets() {
        let namespace = &target.id.namespace;
        if target.most_replicas() == Some(0) {
            continue;
        }
        for (link, pool) in database_links(view, &target)
            .into_iter()
            .chain(redis_links(view, &target))
        {
            if !budgets
                .iter()
                .any(|budget| budget.matches(&link.name, namespace))
            {
                let endpoint = view
                    .endpoint(&link, namespace)
                    .or_else(|| view.redis_behind(&link, namespace));
                let draft = by_group
                    .entry(group_of(&link, namespace, endpoint))
                    .or_default();
                draft.add_link(&link, namespace, endpoint);
                draft.add_consumer(&target, pool);
            }
        }
    }

    let existing = view.all::<Budget>(&kinds::BUDGET, "");
    let mut taken: BTreeSet<_> = existing
        .iter()
        .map(|budget| budget.id().name.to_string())
        .collect();
    let mut drafts = Vec::new();
    for (group, mut draft) in by_group {
        let stem = name_of(&group);
        let numbered = (2..).map(|number| format!("{stem}-{number}"));
        draft.name = std::iter::once(stem.clone())
            .chain(numbered)
            .find(|name| !taken.contains(name))
            .unwrap_or_default();
        taken.insert(draft.name.clone());
        drafts.push(draft);
    }
    drafts
}

/// Each link, with the workload's pool if that is known to be for it. With several databases, nothing says which.
fn database_links<'a>(
    view: &View<'a>,
    target: &ScaleTarget<'a>,
) -> Vec<(Link<'a>, Option<Pool<'a>>)> {
    if target
        .template()
        .is_none_or(|(_, pod)| pod.server.is_some())
    {
        return Vec::new();
    }
    if let Some(pool) = view.only_pool(target)
        && let Some(link) = view
            .database_link(pool.within)
            .or_else(|| imported_secret(view, target, &pool))
    {
        return vec![(link, Some(pool))];
    }
    let mut links: Vec<_> = target
        .containers()
        .into_iter()
        .filter_map(|within| view.database_link(within))
        .collect();
    if links.is_empty() {
        links = view.links(target);
        links.retain(|link| {
            link.is_to_a_database && matches!(link.name, Name::Host(_)) && !link.is_local()
        });
    }
    links.into_iter().map(|link| (link, None)).collect()
}

/// A workload that has a pool and names no database gets its address from elsewhere. Rails usually imports it with all its other secrets.
fn imported_secret<'a>(
    view: &View<'a>,
    target: &ScaleTarget<'a>,
    pool: &Pool<'a>,
) -> Option<Link<'a>> {
    if view.links(target).iter().any(|link| link.is_to_a_database) {
        return None;
    }
    let mut links = view.links_in(pool.within).into_iter();
    links.find(|link| link.gives_an_address && !link.is_to_something_else)
}

fn redis_links<'a>(view: &View<'a>, target: &ScaleTarget<'a>) -> Vec<(Link<'a>, Option<Pool<'a>>)> {
    let mut links = view.links(target);
    links.retain(|link| view.redis_behind(link, &target.id.namespace).is_some());
    links
        .into_iter()
        .map(|link| (link, view.redis_pool(target)))
        .collect()
}

fn group_of(link: &Link, namespace: &Text, endpoint: Option<Endpoint>) -> Group {
    match (&link.name, endpoint) {
        (_, Some(endpoint)) => Group::InCluster(endpoint.object.meta.id.clone()),
        (Name::Host(host), None) => Group::Host(match service_of(host, namespace) {
            Some((service, namespace)) => format!("{service}.{namespace}").into(),
            None => host.clone(),
        }),
        (Name::Secret(name), None) => Group::Secret {
            namespace: namespace.clone(),
            name: name.clone(),
        },
    }
}

fn name_of(group: &Group) -> String {
    let stem = match group {
        Group::InCluster(id) => &id.name,
        Group::Host(host) if host.starts_with(|first: char| first.is_ascii_digit()) => host,
        Group::Host(host) => host.split('.').next().unwrap_or(host),
        Group::Secret { name, .. } => name,
    };
    as_object_name(stem).unwrap_or_else(|| "database".into())
}

fn list<'a>(items: impl IntoIterator<Item = &'a str>) -> String {
    format!(
        "[{}]",
        items
            .into_iter()
            .map(yaml_string)
            .collect::<Vec<_>>()
            .join(", ")
    )
}

impl Draft {
    fn add_link(&mut self, link: &Link, namespace: &str, endpoint: Option<Endpoint>) {
        match &link.name {
            Name::Secret(name) => drop(self.secrets.insert(name.clone())),
            Name::Host(host) => match service_of(host, namespace)
                .filter(|_| endpoint.is_some() || host.matches('.').count() != 1)
            {
                Some((service, namespace)) => self.hosts.extend([
                    format!("{service}.{namespace}"),
                    format!("{service}.{namespace}.svc*"),
                ]),
                None => drop(self.hosts.insert(host.to_string())),
            },
        }
        if let Some(endpoint) = endpoint {
            self.limit = endpoint
                .limit
                .map(|limit| (limit.clone(), endpoint.object.meta.id.clone()));
        }
    }

    fn add_consumer(&mut self, target: &ScaleTarget, pool: Option<Pool>) {
        // A workload may name one database in several ways.
        if self.consumers.contains_key(&target.id) {
            return;
        }
        match pool.as_ref().zip(target.most_replicas()) {
            Some((pool, replicas)) => {
                self.demand = self
                    .demand
                    .saturating_add(i128::from(pool.size) * i128::from(replicas))
            }
            None => self.is_partial = true,
        }
        self.consumers
            .insert(target.id.clone(), pool.map(|pool| pool.claim));
    }

    /// Where no limit is visible, the capacity is left out, so that the draft cannot be applied until someone gives one.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(
            out,
            "---\napiVersion: {}\nkind: {}",
            kinds::BUDGET.api_version(),
            kinds::BUDGET.name
        )?;
        writeln!(out, "metadata:\n  name: {}\nspec:", yaml_string(&self.name))?;
        match (self.is_partial, self.demand) {
            (true, 0) => writeln!(out, "  # What the pools below come to is unknown.")?,
            (true, demand) => writeln!(
                out,
                "  # At their maximum replicas, the pools below come to at least {demand}. The rest is unknown."
            )?,
            (false, demand) => writeln!(
                out,
                "  # At their maximum replicas, the pools below come to {demand}."
            )?,
        }
        match &self.limit {
            Some((limit, shown_by)) => {
                let how = if limit.is_default {
                    "the default"
                } else {
                    "the limit"
                };
                writeln!(
                    out,
                    "  capacity: {}  # {how} of {}",
                    limit.connections,
                    one_line(&shown_by.to_string())
                )?;
                if limit.reserved > 0 {
                    writeln!(
                        out,
                        "  reserved: {}  # what PostgreSQL keeps for superusers by default",
                        limit.reserved
                    )?;
                }
            }
            None => writeln!(
                out,
                "  # capacity: no manifest shows it. Set it to the most connections that the database takes."
            )?,
        }
        writeln!(out, "  unit: connections\n  match:")?;
        if !self.hosts.is_empty() {
            writeln!(
                out,
                "    hosts: {}",
                list(self.hosts.iter().map(String::as_str))
            )?;
        }
        if !self.secrets.is_empty() {
            writeln!(
                out,
                "    secrets: {}",
                list(self.secrets.iter().map(Text::as_str))
            )?;
        }
        let has_entries = self.consumers.values().any(Option::is_some);
        writeln!(out, "  consumers:{}", if has_entries { "" } else { " []" })?;
        for (id, claim) in &self.consumers {
            let entry = format!(
                "namespace: {}, kind: {}, name: {}",
                yaml_string(&id.namespace),
                yaml_string(&id.kind),
                yaml_string(&id.name)
            );
            match claim {
                Some(Amount::Number(number)) => {
                    writeln!(out, "    - {{{entry}, perReplica: {number}}}")?
                }
                Some(bound) => writeln!(
                    out,
                    "    - {{{entry}, perReplicaFrom: {}}}",
                    yaml_string(&bound.to_string())
                )?,
                None => writeln!(
                    out,
                    "    # No pool setting was recognised: {{{entry}, perReplica: ?}}"
                )?,
            }
        }
        Ok(())
    }
}
