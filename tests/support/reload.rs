//! Changes the files of a running server.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::Value;

use super::objects::{Vary, hpa};
use super::review::review_of;
use super::server::Server;
use super::wait::wait_for;

pub const WINDOW: &str = "/spec/behavior/scaleDown/stabilizationWindowSeconds";
pub const SHORT_WINDOW: &str = "scale-down-stabilization-short";
const MARKER: &str = "min-replicas-low";

/// A policy that denies a scale-down window below `seconds`.
pub fn policy(seconds: u32) -> String {
    format!(
        "apiVersion: scaleguard.dev/v1alpha1\nkind: Policy\nrules:\n  {SHORT_WINDOW}: {{minSeconds: {seconds}}}\n"
    )
}

/// The same policy with a second change, by which [`wait_for_marked_policy`] sees that it is in
/// force: it warns of fewer than 3 replicas.
pub fn marked_policy(seconds: u32) -> String {
    format!(
        "{}  {MARKER}: {{severity: warning, min: 3}}\n",
        policy(seconds)
    )
}

/// A good reload shows in no log line or metric, so this probes with an HPA whose window is sound.
pub fn wait_for_marked_policy(server: &Server) {
    wait_for("the policy is reloaded", true, || {
        let answer = server.review(&review_of(&hpa_with_window(300)));
        answer["response"]["warnings"].to_string().contains(MARKER)
    });
}

pub fn hpa_with_window(seconds: u32) -> Value {
    hpa("default", "probe").with(WINDOW, seconds)
}

/// Changes a folder's files as the kubelet changes a mounted volume's: by swapping its `..data` symlink.
pub fn mount(volume: &Path, files: &[(&str, &str)]) {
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
