//! The shipped install on a control plane of its own: two replicas, races, disruptions and the audit.

mod audit;
mod budgets;
mod disruption;
mod files;
mod freshness;
mod installation;
mod relay;

use std::fmt::Debug;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::{Value, json};

use crate::serve::create;
use crate::support::objects::{Vary, hpa};
use crate::support::wait::wait_until;

const MAX: &str = "/spec/maxReplicas";
const WINDOW: &str = "/spec/behavior/scaleDown/stabilizationWindowSeconds";
const SHORT_WINDOW: &str = "scale-down-stabilization-short";
const CONFLICT: &str = "autoscaler-conflict";

#[track_caller]
fn wait_for<T: PartialEq + Debug>(what: &str, expected: T, mut read: impl FnMut() -> T) {
    wait_until(what, || match read() {
        found if found == expected => Ok(()),
        found => Err(format!("expected {expected:?}, found {found:?}")),
    });
}

/// A policy that denies a scale-down window below `seconds`.
fn policy(seconds: u32) -> String {
    format!(
        "apiVersion: scaleguard.dev/v1alpha1\nkind: Policy\nrules:\n  {SHORT_WINDOW}: {{minSeconds: {seconds}}}\n"
    )
}

fn hpa_with_window(seconds: u32) -> Value {
    hpa("default", "probe").with(WINDOW, seconds)
}

/// The AdmissionReview for creating `object`, which gets a new uid as it does at each try.
fn review_of(object: &Value) -> Value {
    let object = object.with("/metadata/uid", format!("{:032x}", fastrand::u128(..)));
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": create(&object)})
}

/// Changes a folder's files as the kubelet changes a mounted volume's: by swapping its `..data` symlink.
fn mount(volume: &Path, files: &[(&str, &str)]) {
    let generation = format!("..{:016x}", fastrand::u64(..));
    fs::create_dir_all(volume.join(&generation)).unwrap();
    for (name, content) in files {
        fs::write(volume.join(&generation).join(name), content).unwrap();
        if !volume.join(name).is_symlink() {
            symlink(Path::new("..data").join(name), volume.join(name)).unwrap();
        }
    }
    symlink(&generation, volume.join("..data_tmp")).unwrap();
    fs::rename(volume.join("..data_tmp"), volume.join("..data")).unwrap();
}
