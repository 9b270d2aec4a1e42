//! What no decoder reads, and so need not be built into a tree.

use crate::document::{Keep, Value};
use crate::model::kinds;
use crate::model::release::is_helm;
use crate::text::Text;

type Entries = [(Text, Value)];

/// A whole object, less most of `metadata.managedFields`, which is half of what an API server sends.
pub const WITHOUT_UNREAD_MANAGED_FIELDS: Keep = Keep::ByKey(in_object);

/// The same less most kinds' status, which only `diagnose` reads.
pub const ONLY_WHAT_IS_DECODED: Keep = Keep::ByKey(in_object_to_decode);

fn in_object_to_decode(key: &str, earlier: &Entries) -> Keep {
    let has_unread_status = || {
        let with_status = [
            kinds::JOB.name,
            kinds::SCALED_OBJECT.name,
            kinds::NODE.name,
            kinds::API_SERVICE.name,
        ];
        text_of(earlier, "kind").is_some_and(|kind| !with_status.contains(&kind))
    };
    if key == "status" && has_unread_status() {
        Keep::Nothing
    } else {
        in_object(key, earlier)
    }
}

/// Only the first few entries are searched, so that a key which is repeated very often costs no more each time.
fn text_of<'a>(entries: &'a Entries, wanted: &str) -> Option<&'a str> {
    let (_, value) = entries.iter().take(8).find(|(key, _)| key == wanted)?;
    value.as_str()
}

fn in_object(key: &str, _: &Entries) -> Keep {
    match key {
        "metadata" => Keep::ByKey(in_metadata),
        _ => Keep::All,
    }
}

fn in_metadata(key: &str, _: &Entries) -> Keep {
    match key {
        "managedFields" => Keep::ByKey(in_entry),
        _ => Keep::All,
    }
}

/// All of Helm's fields are kept, since they tell what an upgrade removes. In a custom resource the keys are
/// sorted, so the manager comes after its fields, and it may turn out to be Helm.
fn in_entry(key: &str, earlier: &Entries) -> Keep {
    match key {
        "fieldsV1" if text_of(earlier, "manager").is_some_and(|manager| !is_helm(manager)) => {
            Keep::ByKey(in_fields)
        }
        _ => Keep::All,
    }
}

/// Of other managers it matters who wrote the replicas, the tolerance and the fields that the API server defaults.
fn in_fields(key: &str, _: &Entries) -> Keep {
    match key {
        "f:spec" | "f:template" => Keep::ByKey(in_fields),
        "f:replicas" | "f:behavior" | "f:schedulerName" | "f:dnsPolicy" | "f:restartPolicy" => {
            Keep::All
        }
        _ => Keep::Nothing,
    }
}
