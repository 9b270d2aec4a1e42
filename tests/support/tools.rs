//! Finds the programs that tests need, or installs them from conda-forge or Debian.

use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone, Copy)]
enum Package {
    Conda(&'static str),
    Debian(&'static str),
    /// One that only the machine's owner can install.
    System,
}

/// Each program with the package that holds it.
const PACKAGES: &[(&str, Package)] = &[
    ("kube-apiserver", Package::Conda("kubernetes-server=1.34.3")),
    (
        "kube-controller-manager",
        Package::Conda("kubernetes-server=1.34.3"),
    ),
    ("kubectl", Package::Conda("kubernetes-client=1.34.3")),
    ("etcd", Package::Conda("etcd")),
    ("helm", Package::Conda("kubernetes-helm")),
    ("kustomize", Package::Conda("kustomize")),
    ("flux", Package::Conda("flux")),
    ("sops", Package::Conda("go-sops")),
    ("age-keygen", Package::Conda("age")),
    ("postgres", Package::Conda("postgresql")),
    ("actionlint", Package::Conda("actionlint")),
    ("shellcheck", Package::Conda("shellcheck")),
    ("bwrap", Package::Conda("bubblewrap")),
    ("buildah", Package::System),
    // conda-forge's Prometheus comes without promtool.
    ("prometheus", Package::Debian("prometheus")),
    ("promtool", Package::Debian("prometheus")),
    (
        "prometheus-postgres-exporter",
        Package::Debian("prometheus-postgres-exporter"),
    ),
    ("docker-registry", Package::Debian("docker-registry")),
];

const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];

/// The program from `$KUBEBUILDER_ASSETS` or `PATH`, else installed once under `target/`.
/// `None` means that the test must return: the skip has been announced. Under `CI` it panics instead.
pub fn tool(name: &str) -> Option<PathBuf> {
    let (_, package) = PACKAGES
        .iter()
        .find(|(program, _)| *program == name)
        .expect("the program is listed in PACKAGES");
    let found = find_in("KUBEBUILDER_ASSETS", name)
        .or_else(|| find_in("PATH", name))
        .or_else(|| install(name, *package));
    if found.is_none() {
        let remedy = match package {
            Package::Conda(_) => "there is no micromamba, mamba or conda",
            Package::Debian(_) => "there is no apt-get",
            Package::System => "the tests cannot install it",
        };
        let reason = format!("{name} is not in $KUBEBUILDER_ASSETS or PATH, and {remedy}");
        assert!(
            env::var_os("CI").is_none(),
            "{reason}; no test may be skipped under CI"
        );
        announce(&format!(
            "!!! SKIPPED {}: {reason}",
            std::thread::current().name().unwrap_or("a test")
        ));
    }
    found
}

fn find_in(variable: &str, name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os(variable)?)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}

fn install(name: &str, package: Package) -> Option<PathBuf> {
    let tools = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tools");
    fs::create_dir_all(&tools).unwrap();
    // Keeps out other threads and other test runs alike, until this function returns.
    let lock = File::create(tools.join("lock")).unwrap();
    lock.lock().unwrap();

    let (prefix, programs) = match package {
        Package::Conda(package) => (tools.join(package.replace('=', "-")), "bin"),
        Package::Debian(package) => (tools.join(format!("debian-{package}")), "usr/bin"),
        Package::System => return None,
    };
    let complete = prefix.join(".complete");
    if !complete.exists() {
        // An interrupted install may have left a part behind.
        let _ = fs::remove_dir_all(&prefix);
        match package {
            Package::Conda(package) => create_environment(package, &prefix)?,
            Package::Debian(package) => unpack_deb(package, &prefix)?,
            Package::System => return None,
        }
        File::create(complete).unwrap();
    }
    Some(prefix.join(programs).join(name))
}

fn create_environment(package: &str, prefix: &Path) -> Option<()> {
    let installer = INSTALLERS
        .iter()
        .find_map(|installer| find_in("PATH", installer))?;
    announce(&format!(
        "installing {package} from conda-forge into {}",
        prefix.display()
    ));
    let mut create = Command::new(installer);
    run(create
        .args([
            "create",
            "--yes",
            "--override-channels",
            "--channel",
            "conda-forge",
            "--prefix",
        ])
        .arg(prefix)
        .arg(package));
    Some(())
}

/// Needs no root and leaves the system alone: even fresh package lists go into a temporary folder.
fn unpack_deb(package: &str, prefix: &Path) -> Option<()> {
    let apt_get = find_in("PATH", "apt-get")?;
    announce(&format!(
        "unpacking {package} from apt into {}",
        prefix.display()
    ));
    let downloads = tempfile::tempdir().unwrap();
    let lists = tempfile::tempdir().unwrap();
    let apt = |options: &[&str], args: &[&str]| {
        let mut command = Command::new(&apt_get);
        command
            .current_dir(downloads.path())
            .args(options)
            .args(args);
        command
    };
    if !apt(&[], &["download", package])
        .output()
        .unwrap()
        .status
        .success()
    {
        fs::create_dir(lists.path().join("partial")).unwrap();
        let folder = lists.path().display();
        let options = [
            "-o",
            &format!("Dir::State::Lists={folder}"),
            "-o",
            &format!("Dir::Cache={folder}"),
        ];
        run(&mut apt(&options, &["update"]));
        run(&mut apt(&options, &["download", package]));
    }
    let archive = fs::read_dir(downloads.path())
        .unwrap()
        .next()
        .expect("apt-get downloaded a package")
        .unwrap()
        .path();
    run(Command::new("dpkg-deb").arg("-x").arg(archive).arg(prefix));
    Some(())
}

/// Runs a program to its end, which must be a success.
pub fn run(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

/// libtest captures `eprintln!` and shows it only on failure. It leaves the handle alone.
pub fn announce(message: &str) {
    let _ = io::stderr().write_all(format!("\n{message}\n").as_bytes());
}
