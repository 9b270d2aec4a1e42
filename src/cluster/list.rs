//! Reads whole kinds from a cluster once, page by page.

use std::sync::Arc;

use anyhow::Context;
use kube::Client;
use kube::api::ListParams;

use super::connection::{self, is_status};
use super::hedged::HedgedClient;
use crate::document::ReadError;
use crate::model::decode::OwnLabels;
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
    let mut served = kind;
    loop {
        let page = match connection::api(client, served, namespace)
            .list(&params)
            .await
        {
            Err(error) if is_status(&error, 404) => {
                let Some(older) = served.older_version() else {
                    return Ok(());
                };
                served = older;
                continue;
            }
            page => page?,
        };
        for item in page.items {
            each(item);
        }
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(());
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
        match raw.decode(kind, OwnLabels::Keep) {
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
