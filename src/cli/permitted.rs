//! Lists as much of a cluster as the user may read.

use anyhow::Context;
use kube::Client;

use super::output::note;
use crate::cluster::connection::{self, is_status};
use crate::cluster::{list, version};
use crate::document::ReadError;
use crate::model::kinds::{self, Kind};
use crate::model::loaded::Contents;
use crate::model::object::Spec;
use crate::progress::progress;
use crate::rules::context::Environment;

#[derive(Default)]
pub struct Permitted {
    /// A forbidden kind is an error here, unless the user cannot be expected to have that permission.
    pub contents: Contents,
    /// The kinds that were read, or are not installed.
    pub known: Vec<&'static Kind>,
    pub forbidden: Vec<&'static Kind>,
}

/// `namespace` is empty for all.
pub async fn read(
    client: &Client,
    kinds: &[&'static Kind],
    namespace: &str,
) -> anyhow::Result<Permitted> {
    let mut permitted = Permitted::default();
    for kind in progress(kinds.len(), "kinds").wrap_iter(kinds.iter()) {
        let outcome = if **kind == kinds::NAMESPACE && !namespace.is_empty() {
            read_namespace(client, namespace, &mut permitted.contents).await
        } else {
            list::read(client, kind, namespace, &mut permitted.contents).await
        };
        match outcome {
            Ok(()) => permitted.known.push(kind),
            Err(error) if is_status(&error, 403) && !is_installed(client, kind).await => {
                permitted.known.push(kind)
            }
            Err(error) if is_status(&error, 403) => permitted.add_forbidden(kind, namespace),
            Err(error) => {
                return Err(error).with_context(|| format!("cannot list {}", kind.plural));
            }
        }
    }
    Ok(permitted)
}

/// A role in a namespace allows reading that Namespace, but no list of them.
async fn read_namespace(client: &Client, name: &str, contents: &mut Contents) -> kube::Result<()> {
    if let Some(raw) = connection::api(client, &kinds::NAMESPACE, "")
        .get_opt(name)
        .await?
    {
        contents.seen += 1;
        contents
            .objects
            .extend(raw.decode(&kinds::NAMESPACE).ok().flatten());
    }
    Ok(())
}

/// Where the API server does not say, it may be.
async fn is_installed(client: &Client, kind: &'static Kind) -> bool {
    for version in std::iter::once(kind).chain(kind.older_version()) {
        if connection::is_served(client, version).await.unwrap_or(true) {
            return true;
        }
    }
    false
}

/// A budget's sum takes in its consumers everywhere, and a Kafka topic is usually kept beside its broker.
fn needed_from_elsewhere(permitted: &Permitted) -> Vec<&'static Kind> {
    let objects = &permitted.contents.objects;
    let mut needed = Vec::new();
    if objects
        .iter()
        .any(|object| matches!(object.spec, Spec::Budget(_)))
    {
        needed.extend(kinds::spending());
    }
    if objects.iter().any(|object| object.triggers().is_some()) {
        needed.push(&kinds::KAFKA_TOPIC);
    }
    needed.retain(|kind| {
        kind.namespaced && (permitted.known.contains(kind) || permitted.forbidden.contains(kind))
    });
    needed
}

impl Permitted {
    fn add_forbidden(&mut self, kind: &'static Kind, namespace: &str) {
        self.forbidden.push(kind);
        // A namespace's `view` role has none of these.
        let is_beyond_a_tenant = !namespace.is_empty() && (kind.is_optional() || !kind.namespaced);
        if !kind.may_be_withheld() && !is_beyond_a_tenant {
            let problem = "you may not list them, so findings that depend on them may be wrong";
            self.contents
                .errors
                .push(ReadError::in_file(kind.plural, problem));
        }
    }

    pub fn environment(&self) -> Environment {
        Environment {
            live_kinds: Some(self.known.as_slice().into()),
            forbidden_kinds: self.forbidden.clone(),
            has_statuses: true,
            ..Environment::offline(jiff::Timestamp::now())
        }
    }

    /// Adds what the rules need from outside `namespace`, which is empty for all, and says what is then known.
    pub async fn add_what_rules_read(
        &mut self,
        client: &Client,
        namespace: &str,
    ) -> anyhow::Result<Environment> {
        let mut environment = self.environment();
        environment.kubernetes_version = version::read(client).await;
        if namespace.is_empty() {
            return Ok(environment);
        }
        let elsewhere = read(client, &needed_from_elsewhere(self), "").await?;
        environment.lacks_other_namespaces = elsewhere
            .forbidden
            .iter()
            .any(|kind| !kind.may_be_withheld());
        let others = elsewhere.contents.objects.into_iter();
        self.contents
            .objects
            .extend(others.filter(|object| object.namespace() != namespace));
        if elsewhere.forbidden.is_empty() {
            self.contents.errors.extend(elsewhere.contents.errors);
        }
        Ok(environment)
    }

    /// For the commands whose output has no place for it.
    pub fn note_forbidden(&self) {
        let resources: Vec<_> = self.forbidden.iter().map(|kind| kind.resource()).collect();
        if !resources.is_empty() {
            note(&format!(
                "note: you may not list these, so they are left out: {}",
                resources.join(", ")
            ));
        }
    }
}
