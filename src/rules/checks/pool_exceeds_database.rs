//! With nothing declared, the manifests show pools that pass their database's limit.

use std::sync::Arc;

use crate::index::links::Endpoint;
use crate::index::pools::Pool;
use crate::index::{IndexKey, ScaleTarget, View};
use crate::model::Replicas;
use crate::model::budget::Budget;
use crate::model::id::Id;
use crate::rules::prelude::*;
use crate::rules::support::budget_share::replicas_at;

pub static RULE: Rule = Rule {
    id: Text::new_static("pool-exceeds-database"),
    severity: Severity::Warning,
    summary: "With no budget declared, the pools at their maximum replicas pass a limit that the database's manifest shows",
    page: r#"
Where the manifests show a workload's connection pool, the database that it leads to, and that
database's limit, no budget is needed to see the sum. It is reported once, at the largest consumer.
In the bad example, 6 replicas x 20 connections = 120, but the Cluster takes 100.

The limit is read from PostgreSQL, MySQL and MariaDB images behind a Service, and from the objects of
CloudNativePG, Zalando and Crunchy. A default counts only where nothing unread could change it, such
as a mounted file. Behind a CloudNativePG Pooler, the pools must fit the pooler's client limit, and
its own pools must fit the Cluster.

The rule is silent in these cases:

- No limit is visible, as for a database outside the input.
- The container has several pools or names several databases.
- A consumer has a claim, or a budget lists the database under `match`. The budget rules apply then.

The webhook does not watch databases, and so never reports this. `scaleguard budgets --discover`
drafts a budget that it can enforce.

An existing finding counts as worse when the sum grows.

Bad:
```yaml
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: {name: orders}
---
kind: Deployment
spec: {template: {spec: {containers: [{name: app, env: [{name: DB_HOST, value: orders-rw}, {name: DB_POOL, value: "20"}]}]}}}
```

Good:
```yaml
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: {name: orders}
---
kind: Deployment
spec: {template: {spec: {containers: [{name: app, env: [{name: DB_HOST, value: orders-rw}, {name: DB_POOL, value: "10"}]}]}}}
```
"#,
    params: &[],
    symptom_of: &[],
    needs: &[],
    admission: AtAdmission::Warn,
    checks: &[Check::ScaleTarget(check)],
};

struct Consumer<'a> {
    id: Id,
    pool: Pool<'a>,
    replicas: Replicas,
    endpoint: Endpoint<'a>,
    is_declared: bool,
}

impl<'a> Consumer<'a> {
    fn of(view: &View<'a>, target: &ScaleTarget<'a>) -> Option<Consumer<'a>> {
        let pool = view.only_pool(target)?;
        let link = view.database_link(pool.within)?;
        let namespace = &target.id.namespace;
        let endpoint = view.endpoint(&link, namespace)?;
        let budgets = view.linked::<Budget>(&IndexKey::Matching);
        Some(Consumer {
            id: target.id.clone(),
            replicas: target.most_replicas()?,
            is_declared: !view.budgets_claimed(target).is_empty()
                || budgets
                    .iter()
                    .any(|budget| budget.matches(&link.name, namespace)),
            pool,
            endpoint,
        })
    }

    fn demand(&self) -> i128 {
        i128::from(self.pool.size) * i128::from(self.replicas)
    }
}

fn is_same(a: Endpoint, b: Endpoint) -> bool {
    Arc::ptr_eq(a.object, b.object)
}

/// For a pooler: its database, and the most connections that it opens there.
fn behind<'a>(view: &View<'a>, pooler: Endpoint<'a>) -> Option<(Endpoint<'a>, i64)> {
    let (service, most) = pooler.database?.pools_for.as_ref()?;
    Some((
        view.behind_service(service, &pooler.object.meta.id.namespace)?,
        *most,
    ))
}

fn check<'a>(cx: &Context<'a>, resolved: &ResolvedTarget<'a>, reporter: &mut Reporter) {
    let view = cx.view;
    if view.count_upper_bound(&IndexKey::LeadingToDatabases) == 0 {
        return;
    }
    let Some(own) = Consumer::of(view, &resolved.target) else {
        return;
    };
    let all: Vec<_> = view
        .all_scale_targets()
        .iter()
        .filter_map(|target| Consumer::of(view, target))
        .collect();

    let database = behind(view, own.endpoint).map(|(database, _)| database);
    for endpoint in std::iter::once(own.endpoint).chain(database) {
        let reaches_it = |consumer: &&Consumer<'a>| {
            is_same(consumer.endpoint, endpoint)
                || behind(view, consumer.endpoint)
                    .is_some_and(|(database, _)| is_same(database, endpoint))
        };
        let consumers: Vec<_> = all.iter().filter(reaches_it).collect();
        let is_the_largest = consumers
            .iter()
            .max_by_key(|each| each.demand())
            .is_some_and(|largest| largest.id == own.id);
        if is_the_largest && !consumers.iter().any(|each| each.is_declared) {
            report_if_over(
                &own,
                &resolved.target,
                endpoint,
                total(view, endpoint, &consumers),
                reporter,
            );
        }
    }
}

/// A pooler opens no more than its own pools hold, however many clients it has.
fn total<'a>(view: &View<'a>, endpoint: Endpoint<'a>, consumers: &[&Consumer<'a>]) -> i128 {
    let mut consumers = consumers.to_vec();
    consumers.sort_by_key(|each| &each.endpoint.object.meta.id);
    let of_one_way = |same_way: &[&Consumer<'a>]| {
        let demand = same_way
            .iter()
            .fold(0i128, |sum, each| sum.saturating_add(each.demand()));
        match behind(view, same_way[0].endpoint)
            .filter(|_| !is_same(same_way[0].endpoint, endpoint))
        {
            Some((_, most)) => demand.min(most.into()),
            None => demand,
        }
    };
    let ways = consumers.chunk_by(|a, b| is_same(a.endpoint, b.endpoint));
    ways.map(of_one_way).fold(0, i128::saturating_add)
}

fn report_if_over(
    own: &Consumer,
    target: &ScaleTarget,
    endpoint: Endpoint,
    total: i128,
    reporter: &mut Reporter,
) {
    let Some(limit) = endpoint
        .limit
        .filter(|limit| total > limit.connections.into())
    else {
        return;
    };
    let database = &endpoint.object.meta.id;
    let mut message = format!("{} can open {} connections", own.id.name, own.demand());
    if !is_same(own.endpoint, endpoint) {
        message += &format!(
            " through {}, and {total} reach the database",
            own.endpoint.object.meta.id
        );
    } else if total > own.demand() {
        message += &format!(
            " and other workloads {}, {total} in all",
            total - own.demand()
        );
    }
    message += &format!(", but {database} takes {}", limit.connections);
    if limit.is_default {
        message += " by default";
    }
    let help = "lower the pool or the maximum, or raise the limit; `scaleguard budgets --discover` drafts a budget that keeps them in step";
    let arithmetic = format!(
        "{} x {} connections = {}",
        text::count(own.replicas, "replica"),
        own.pool.size,
        own.demand()
    );
    let pool_at = FieldRef::new(own.pool.found.object, own.pool.found.pointer(), arithmetic);
    let limit_at = FieldRef::new(
        endpoint.object,
        field::pointer(&limit.at),
        format!("takes {}", limit.connections),
    );
    reporter
        .report(pool_at, message, help)
        .subject(format!("{}/{}", database.kind, database.name))
        .magnitude(total)
        .add_related(replicas_at(target, "its replicas").map(|(at, _)| at))
        .add_related([limit_at]);
}
