//! Finds the programs that tests need, or installs them from conda-forge.

use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Each program with the conda-forge package that holds it.
const PACKAGES: &[(&str, &str)] = &[
    ("kube-apiserver", "kubernetes-server=1.34.3"),
    ("kube-controller-manager", "kubernetes-server=1.34.3"),
    ("kubectl", "kubernetes-client=1.34.3"),
    ("etcd", "etcd"),
    ("helm", "kubernetes-helm"),
    ("kustomize", "kustomize"),
    ("actionlint", "actionlint"),
    ("shellcheck", "shellcheck"),
];

const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];

/// The program from `$KUBEBUILDER_ASSETS` or `PATH`, else installed once under `target/`.
/// `None` means that the test must return: the skip has been announced. Under `CI` it panics instead.
pub fn tool(name: &str) -> Option<PathBuf> {
    let (_, package) = PACKAGES.iter().find(|(program, _)| *program == name).expect("the program is listed in PACKAGES");
    let found = find_in("KUBEBUILDER_ASSETS", name).or_else(|| find_in("PATH", name)).or_else(|| install(name, package));
    if found.is_none() {
        let reason = format!("{name} is not in $KUBEBUILDER_ASSETS or PATH, and there is no micromamba, mamba or conda");
        assert!(env::var_os("CI").is_none(), "{reason}; no test may be skipped under CI");
        announce(&format!("!!! SKIPPED {}: {reason}", std::thread::current().name().unwrap_or("a test")));
    }
    found
}

fn find_in(variable: &str, name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os(variable)?).map(|folder| folder.join(name)).find(|path| path.is_file())
}

fn install(name: &str, package: &str) -> Option<PathBuf> {
    let tools = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tools");
    fs::create_dir_all(&tools).unwrap();
    // Keeps out other threads and other test runs alike, until this function returns.
    let lock = File::create(tools.join("lock")).unwrap();
    lock.lock().unwrap();

    let prefix = tools.join(package.replace('=', "-"));
    let complete = prefix.join(".complete");
    if !complete.exists() {
        let installer = INSTALLERS.iter().find_map(|installer| find_in("PATH", installer))?;
        announce(&format!("installing {package} from conda-forge into {}", prefix.display()));
        // An interrupted install may have left a part behind.
        let _ = fs::remove_dir_all(&prefix);
        let mut create = Command::new(installer);
        create.args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"]).arg(&prefix).arg(package);
        let output = create.output().unwrap();
        assert!(output.status.success(), "{create:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
        File::create(complete).unwrap();
    }
    Some(prefix.join("bin").join(name))
}

/// libtest captures `eprintln!` and shows it only on failure. It leaves the handle alone.
fn announce(message: &str) {
    let _ = io::stderr().write_all(format!("\n{message}\n").as_bytes());
}
