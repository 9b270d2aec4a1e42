//! Reads whole kinds from a cluster once, page by page.

use std::sync::Arc;

use anyhow::Context;
use kube::Client;
use kube::api::{ListParams, ObjectList};

use super::connection::{self, is_status};
use super::hedged::HedgedClient;
use crate::document::ReadError;
use crate::model::kinds::Kind;
use crate::model::loaded::Contents;
use crate::model::object::Object;
use crate::model::raw::{RawObject, Version};

/// The version that the API server has reached for `kind`, as the first page of a list tells. `None` if it does not answer.
pub async fn current_version(client: &HedgedClient, kind: &'static Kind) -> Option<Version> {
    let params = &ListParams::default().limit(1);
    let list = client
        .request(|client| async move { connection::api(&client, kind, "").list(params).await });
    list.await.ok()?.metadata.resource_version?.parse().ok()
}

/// Calls `each` with every object of `kind`. A kind that is not installed has none.
pub async fn pages(
    client: &Client,
    kind: &'static Kind,
    namespace: &str,
    mut params: ListParams,
    mut each: impl FnMut(RawObject),
) -> kube::Result<()> {
    params.limit = Some(kind.page_size());
    params.field_selector = params.field_selector.or(kind.field_selector());
    for served in std::iter::once(kind).chain(kind.older_version()) {
        let api = &connection::api(client, served, namespace);
        let fetch = |params| async move { api.list(&params).await };
        match each_page(params.clone(), fetch, &mut each).await {
            Err(error) if is_status(&error, 404) => {}
            result => return result.map(drop),
        }
    }
    Ok(())
}

/// Asks `fetch` for one page after another, and gives each item to `each`. Returns the list's resource version.
pub async fn each_page<T: Clone, E, F: Future<Output = Result<ObjectList<T>, E>>>(
    mut params: ListParams,
    fetch: impl Fn(ListParams) -> F,
    mut each: impl FnMut(T),
) -> Result<Option<String>, E> {
    loop {
        let page = fetch(params.clone()).await?;
        page.items.into_iter().for_each(&mut each);
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(page.metadata.resource_version);
        }
    }
}

/// Adds the objects of `kind` to `contents`, and names those that cannot be decoded.
pub async fn read(
    client: &Client,
    kind: &'static Kind,
    namespace: &str,
    contents: &mut Contents,
) -> kube::Result<()> {
    let each = |raw: RawObject| {
        contents.seen += 1;
        match raw.decode(kind) {
            Ok(object) => contents.objects.extend(object),
            Err(problem) => contents.errors.push(ReadError::in_file(
                format!("{} {}", kind.name, raw.id(kind).path()),
                problem,
            )),
        }
    };
    pages(client, kind, namespace, ListParams::default(), each).await
}

pub async fn objects(
    client: &Client,
    kinds: &[&'static Kind],
    namespace: &str,
) -> anyhow::Result<Vec<Arc<Object>>> {
    let mut contents = Contents::default();
    for kind in kinds {
        read(client, kind, namespace, &mut contents)
            .await
            .with_context(|| format!("cannot list {}", kind.plural))?;
    }
    Ok(contents.objects)
}
