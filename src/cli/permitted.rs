//! Lists as much of a cluster as the user may read.

use anyhow::Context;
use kube::Client;

use super::output::{note, progress};
use crate::cluster::connection::is_status;
use crate::cluster::list;
use crate::document::ReadError;
use crate::model::kinds::Kind;
use crate::model::loaded::Contents;

/// The objects of `kinds`, and the kinds that this user may read. A forbidden kind is an error in the contents, unless it may be withheld.
pub async fn read(
    client: &Client,
    kinds: &[&'static Kind],
    namespace: &str,
) -> anyhow::Result<(Contents, Vec<&'static Kind>)> {
    let mut contents = Contents::default();
    let mut permitted = Vec::new();
    let mut withheld = Vec::new();
    for kind in progress(kinds.len(), "kinds").wrap_iter(kinds.iter()) {
        match list::read(client, kind, namespace, &mut contents).await {
            Ok(()) => permitted.push(*kind),
            Err(error) if is_status(&error, 403) && kind.may_be_withheld() => {
                withheld.push(kind.resource())
            }
            Err(error) if is_status(&error, 403) => contents.errors.push(ReadError::in_file(
                kind.plural,
                "you may not list them, so findings that rest on them may be wrong",
            )),
            Err(error) => {
                return Err(error).with_context(|| format!("cannot list {}", kind.plural));
            }
        }
    }
    if !withheld.is_empty() {
        note(&format!(
            "note: you may not list these, so they are left out: {}",
            withheld.join(", ")
        ));
    }
    Ok((contents, permitted))
}
