//! With nothing declared, the manifests show pools that pass their database's limit.

use std::sync::Arc;

use crate::index::database_clients::Client;
use crate::index::links::Endpoint;
use crate::index::{IndexKey, ScaleTarget, View};
use crate::model::budget::Budget;
use crate::rules::prelude::*;
use crate::rules::support::consumer::replicas_at;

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

The webhook does not watch databases, so it refuses a policy that makes this rule an error.
`scaleguard budgets --discover` drafts a budget that it can enforce.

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
    admission: AtAdmission::CannotDeny,
    checks: &[Check::ScaleTarget(check)],
    ..DEFAULTS
};

fn is_same(a: Endpoint, b: Endpoint) -> bool {
    Arc::ptr_eq(a.object, b.object)
}

fn check<'a>(cx: &Context<'a>, resolved: &ResolvedTarget<'a>, reporter: &mut Reporter) {
    let view = cx.view;
    if view.count_upper_bound(&IndexKey::LeadingToDatabases) == 0 {
        return;
    }
    let Some(own) = view.as_database_client(&resolved.target) else {
        return;
    };
    for endpoint in view.endpoints_reached(&own) {
        let ids = view.clients_of(endpoint);
        if ids.last() != Some(&own.id) {
            continue;
        }
        let clients: Vec<_> = ids
            .iter()
            .filter_map(|id| view.as_database_client(&view.scale_target(id)))
            .collect();
        if !clients.iter().any(|client| is_declared(view, client)) {
            report_if_over(
                &own,
                &resolved.target,
                endpoint,
                total(view, endpoint, clients),
                reporter,
            );
        }
    }
}

fn is_declared(view: &View, client: &Client) -> bool {
    let budgets = view.linked::<Budget>(&IndexKey::Matching);
    !view
        .budgets_declared(&view.scale_target(&client.id))
        .is_empty()
        || budgets
            .iter()
            .any(|budget| budget.matches(&client.by, &client.id.namespace))
}

/// A pooler opens no more than its own pools hold, however many clients it has.
fn total<'a>(view: &View<'a>, endpoint: Endpoint<'a>, mut clients: Vec<Client<'a>>) -> i128 {
    clients.sort_by_key(|each| &each.endpoint.object.meta.id);
    let of_one_way = |same_way: &[Client<'a>]| {
        let demand = same_way
            .iter()
            .fold(0i128, |sum, each| sum.saturating_add(each.demand()));
        match view
            .behind_pooler(same_way[0].endpoint)
            .filter(|_| !is_same(same_way[0].endpoint, endpoint))
        {
            Some((_, most)) => demand.min(most.into()),
            None => demand,
        }
    };
    let ways = clients.chunk_by(|a, b| is_same(a.endpoint, b.endpoint));
    ways.map(of_one_way).fold(0, i128::saturating_add)
}

fn report_if_over(
    own: &Client,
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
        .add_related(
            target
                .bound()
                .map(|bound| replicas_at(bound, "its replicas")),
        )
        .add_related([limit_at]);
}
