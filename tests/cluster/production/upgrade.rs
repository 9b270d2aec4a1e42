//! From the chart and binary of each earlier release to today's, by the steps in `docs/install.md`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use reqwest::Method;

use super::helm_release::HelmRelease;
use super::{Finish, wait_for};
use super::{SHORT_WINDOW, WINDOW};
use crate::harness::installation::{JOURNAL, collection};
use crate::harness::serial::run_alone;
use crate::support::helm::ROOT;
use crate::support::json::{items, text};
use crate::support::objects::{Vary, budget, deployment, hpa};
use crate::support::process::Scratch;
use crate::support::server::Server;
use crate::support::tools::run;

/// A checkout of a commit, with its binary as the file `scaleguard`.
fn released(commit: &str) -> PathBuf {
    let all = Path::new(env!("CARGO_TARGET_TMPDIR")).join("released");
    let folder = all.join(commit);
    if folder.join("scaleguard").exists() {
        return folder;
    }
    fs::create_dir_all(&folder).unwrap();
    let archive = folder.join("source.tar");
    run(Command::new("git")
        .current_dir(ROOT)
        .args(["archive", commit, "--output"])
        .arg(&archive));
    run(Command::new("tar")
        .current_dir(&folder)
        .arg("-xf")
        .arg(archive));
    // Most dependencies are compiled already. `--examples` builds none, and gives them the features that they have in tests.
    run(Command::new(env!("CARGO"))
        .current_dir(&folder)
        .env(
            "CARGO_BUILD_BUILD_DIR",
            Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap(),
        )
        .args(["build", "--locked", "--bins", "--examples", "--target-dir"])
        .arg(all.join("target")));
    fs::rename(
        all.join("target/debug/scaleguard"),
        folder.join("scaleguard"),
    )
    .unwrap();
    folder
}

/// Runs `binary` with the arguments and the account of the installed Deployment, and adds it to the Service once it is ready.
fn start_pod(release: &HelmRelease, binary: &Path) -> (Server, Scratch) {
    let folder = Scratch::create();
    let kubeconfig = folder.path().join("kubeconfig");
    fs::write(
        &kubeconfig,
        release
            .admin_kubeconfig()
            .with("/users/0/user/token", release.token())
            .to_string(),
    )
    .unwrap();
    let mounts = release.mounts(folder.path());
    let mut command = Command::new(binary);
    for arg in items(&release.pod_spec()["containers"][0]["args"])
        .iter()
        .map(text)
    {
        command.arg(match arg.split_once('=') {
            Some((flag @ ("--listen" | "--health-listen"), _)) => format!("{flag}=127.0.0.1:0"),
            _ => mounts
                .iter()
                .fold(arg.into(), |arg: String, (source, path)| {
                    arg.replace(path, source.to_str().unwrap())
                }),
        });
    }
    let server = Server::spawn(
        command.arg("--kubeconfig").arg(kubeconfig),
        &release.cluster.kubectl.home.join("ca.crt"),
    );
    server.wait_until_ready();
    release
        .endpoints
        .lock()
        .push(server.url.trim_start_matches("https://").parse().unwrap());
    (server, folder)
}

fn stop_pod(release: &HelmRelease, mut server: Server) {
    release
        .endpoints
        .lock()
        .retain(|address| !server.url.ends_with(&address.to_string()));
    server.process.terminate();
    assert!(server.process.wait_for_exit().success());
}

/// Stores a workload and its HPA, and has a faulty HPA denied.
fn write(release: &HelmRelease, name: &str) -> Result<(), String> {
    for object in [
        deployment("default", name),
        hpa("default", name).annotated("scaleguard.dev/uses", "db=1"),
    ] {
        let (status, answer) =
            release
                .cluster
                .request(Method::POST, &collection(&object), Some(&object));
        if !status.is_success() {
            return Err(answer.to_string());
        }
    }
    release.try_a_denial()
}

#[test]
#[ignore = "compiles that release from the Git history, which takes minutes"]
fn an_upgrade_from_a_build_that_forgets_fixes_loses_no_write() {
    assert_loses_no_write_and_keeps_the_certificate("42dcc6f", false);
}

#[test]
#[ignore = "compiles that release from the Git history, which takes minutes"]
fn an_upgrade_from_a_build_that_remembers_fixes_loses_no_write() {
    assert_loses_no_write_and_keeps_the_certificate("632db53", true);
}

fn assert_loses_no_write_and_keeps_the_certificate(commit: &str, remembers_fixes: bool) {
    run_alone();
    let old = released(commit);
    let Some(release) = HelmRelease::prepare() else {
        return;
    };
    release.apply(&old, &["auditInterval=7m"]);
    release
        .cluster
        .wait_until_served("downstreambudgets.scaleguard.dev");
    release.cluster.create(
        "/apis/scaleguard.dev/v1alpha1/downstreambudgets",
        &budget("db", 1_000_000),
    );
    let old_pods = [(); 2].map(|()| start_pod(&release, &old.join("scaleguard")));
    release.wait_until_called();
    let kubectl = &release.cluster.kubectl;
    let faulty = hpa("default", "fixed").with(WINDOW, 30);
    let exempted = faulty
        .annotated("scaleguard.dev/ignore", SHORT_WINDOW)
        .annotated("scaleguard.dev/ignore-reason", "to get it stored");
    for object in [&exempted, &faulty, &hpa("default", "fixed")] {
        kubectl.send(&["apply"], object).assert_success();
    }
    let certificate = || release.get("/api/v1", "secrets/scaleguard-tls")["data"].take();
    let before = certificate();

    let finished = AtomicBool::new(false);
    let outcomes = thread::scope(|scope| {
        let finish = Finish(&finished);
        let writers = ["a", "b"].map(|writer| {
            let (release, finished) = (&release, &finished);
            scope.spawn(move || {
                let numbers = (0..).take_while(|_| !finished.load(SeqCst));
                let paced = numbers.inspect(|_| thread::sleep(Duration::from_millis(50)));
                paced
                    .map(|number| write(release, &format!("{writer}-{number}")))
                    .collect::<Vec<_>>()
            })
        });
        release
            .cluster
            .kubectl
            .run(&["apply", "-f", &format!("{ROOT}/manifests/crds")])
            .assert_success();
        release.apply(Path::new(ROOT), &[]);
        let new_pods = old_pods.map(|(old, _folder)| {
            let new = start_pod(&release, Path::new(env!("CARGO_BIN_EXE_scaleguard")));
            stop_pod(&release, old);
            new
        });
        release.try_a_denial().unwrap();
        wait_for("the new pods have taken writes", true, || {
            new_pods
                .iter()
                .any(|(server, _)| server.metric("reviews_total") >= 40)
        });
        drop(finish);
        let revert = kubectl.send(&["apply"], &faulty);
        assert_eq!(revert.status.success(), remembers_fixes, "{revert}");
        assert!(
            remembers_fixes || revert.stderr.contains(SHORT_WINDOW),
            "{revert}"
        );
        let lease = release.get("/apis/coordination.k8s.io/v1", "leases/scaleguard-journal");
        let annotations = lease["metadata"]["annotations"].as_object().unwrap();
        let journals = annotations.keys().filter(|key| key.contains("journal"));
        assert_eq!(Vec::from_iter(journals), [JOURNAL]);
        writers.map(|writer| writer.join().unwrap()).concat()
    });

    let lost: Vec<_> = outcomes
        .iter()
        .filter_map(|outcome| outcome.as_ref().err())
        .collect();
    println!(
        "{} of {} rounds of three writes failed",
        lost.len(),
        outcomes.len()
    );
    assert!(lost.is_empty() && outcomes.len() > 20, "{lost:#?}");
    assert!(
        release
            .pod_spec()
            .to_string()
            .contains("--audit-interval=7m")
    );
    assert!(before == certificate() && before["tls.key"].is_string());
}
