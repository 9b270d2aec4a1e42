//! Which parts of `metadata.managedFields` are read. It is half of what an API server sends, so the rest is skipped.

use crate::document::{Keep, Value};
use crate::model::release::is_helm;
use crate::text::Text;

type Entries = [(Text, Value)];

/// A whole object, without the managed fields that nothing reads.
pub const WITHOUT_UNREAD_MANAGED_FIELDS: Keep = Keep::ByKey(in_object);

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
    let is_not_helms = || {
        let mut managers = earlier.iter().filter(|(key, _)| key == "manager");
        managers.any(|(_, manager)| !manager.as_str().is_some_and(is_helm))
    };
    if key == "fieldsV1" && is_not_helms() {
        Keep::ByKey(in_fields)
    } else {
        Keep::All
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
