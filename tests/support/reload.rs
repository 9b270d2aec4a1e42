//! Changes the files of a running server.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::Value;

use super::objects::{Vary, hpa};

pub const WINDOW: &str = "/spec/behavior/scaleDown/stabilizationWindowSeconds";
pub const SHORT_WINDOW: &str = "scale-down-stabilization-short";

/// A policy that denies a scale-down window below `seconds`.
pub fn policy(seconds: u32) -> String {
    format!(
        "apiVersion: scaleguard.dev/v1alpha1\nkind: Policy\nrules:\n  {SHORT_WINDOW}: {{minSeconds: {seconds}}}\n"
    )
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
