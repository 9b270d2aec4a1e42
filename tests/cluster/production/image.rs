//! The image, built from the Dockerfile with buildah and run by bubblewrap as the chart's pod would be.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::helm_release::HelmRelease;
use crate::support::certificates::client_trusting;
use crate::support::helm::ROOT;
use crate::support::json::{items, text};
use crate::support::process::{Process, Scratch};
use crate::support::tools::{run, tool};
use crate::support::wait::wait_until;

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn buildah(program: &Path, folder: &Path, args: &[&str]) -> String {
    let storage = ["--storage-driver=vfs", "--root=storage", "--runroot=run"];
    output(
        Command::new(program)
            .current_dir(folder)
            .args(storage)
            .args(args),
    )
}

struct Image {
    root: PathBuf,
    config: Value,
    folder: Scratch,
}

impl Image {
    /// From the binary under test. Unlike a released one it is not static, so its libraries go in beside it.
    fn build() -> Option<Image> {
        let program = tool("buildah")?;
        let folder = Scratch::create();
        let context = folder.path().join("context");
        let prebuilt = context.join("prebuilt");
        fs::create_dir_all(&prebuilt).unwrap();
        for file in ["Dockerfile", ".dockerignore", "LICENSE"] {
            fs::copy(Path::new(ROOT).join(file), context.join(file)).unwrap();
        }
        let binary = env!("CARGO_BIN_EXE_scaleguard");
        fs::copy(binary, prebuilt.join("scaleguard")).unwrap();
        let libraries = output(Command::new("ldd").arg(binary));
        for library in libraries
            .split_whitespace()
            .filter(|word| word.starts_with('/'))
        {
            run(Command::new("cp")
                .args(["--parents", "--dereference", library])
                .arg(&prebuilt));
        }

        let buildah = |args: &[&str]| buildah(&program, folder.path(), args);
        buildah(&[
            "build",
            "--isolation=chroot",
            "--pull-never",
            "--build-arg=BINARY=prebuilt",
            "--tag=scaleguard",
            "context",
        ]);
        let inspected: Value = buildah(&["inspect", "--type=image", "scaleguard"])
            .parse()
            .unwrap();
        let container = buildah(&["from", "--pull-never", "scaleguard"]);
        Some(Image {
            root: folder
                .path()
                .join(buildah(&["mount", container.trim()]).trim()),
            config: inspected["OCIv1"]["config"].clone(),
            folder,
        })
    }

    /// The container of the release's pod.
    fn container(&self, release: &HelmRelease) -> Option<Command> {
        let pod = release.pod_spec();
        let container = &pod["containers"][0];
        assert_eq!(container["securityContext"]["readOnlyRootFilesystem"], true);
        let [user, group] =
            ["runAsUser", "runAsGroup"].map(|key| pod["securityContext"][key].to_string());
        assert_eq!(self.config["User"], format!("{user}:{group}"));

        let mut command = Command::new(tool("bwrap")?);
        command.env_clear().args([
            "--die-with-parent",
            "--unshare-user",
            "--cap-drop",
            "ALL",
            "--uid",
            &user,
            "--gid",
            &group,
        ]);
        command.arg("--ro-bind").arg(&self.root).arg("/");
        for (source, path) in release.mounts(self.folder.path()) {
            fs::create_dir_all(self.root.join(path.trim_start_matches('/'))).unwrap();
            command.arg("--ro-bind").arg(source).arg(path);
        }
        let kubeconfig = release.admin_kubeconfig();
        let (_, port) = text(&kubeconfig["clusters"][0]["cluster"]["server"])
            .rsplit_once(':')
            .unwrap();
        command.envs([
            ("KUBERNETES_SERVICE_HOST", "127.0.0.1"),
            ("KUBERNETES_SERVICE_PORT", port),
        ]);
        command.args(
            items(&self.config["Entrypoint"])
                .iter()
                .chain(items(&container["args"]))
                .map(text),
        );
        Some(command)
    }
}

#[test]
fn the_image_runs_as_the_charts_pod_passes_its_probes_and_denies() {
    let (Some(release), Some(image)) = (HelmRelease::prepare(), Image::build()) else {
        return;
    };
    release.apply(
        Path::new(ROOT),
        &HelmRelease::on_loopback().each_ref().map(String::as_str),
    );
    let Some(mut command) = image.container(&release) else {
        return;
    };
    let mut process = Process::spawn(&mut command);

    let container = release.pod_spec()["containers"][0].take();
    let address = |name: &Value| {
        let port = items(&container["ports"])
            .iter()
            .find(|port| port["name"] == *name)
            .unwrap();
        format!("127.0.0.1:{}", port["containerPort"])
    };
    let kubelet = client_trusting(&fs::read(release.cluster.kubectl.home.join("ca.crt")).unwrap());
    for probe in ["livenessProbe", "readinessProbe"] {
        let get = &container[probe]["httpGet"];
        let url = format!("http://{}{}", address(&get["port"]), text(&get["path"]));
        wait_until(probe, || {
            process.assert_running();
            kubelet
                .get(&url)
                .send()
                .and_then(|answer| answer.error_for_status())
                .map_err(|error| error.to_string())
        });
    }
    release
        .endpoints
        .lock()
        .push(address(&"https".into()).parse().unwrap());
    release.wait_until_called();
    let sound = release
        .cluster
        .kubectl
        .send(&["create"], &super::hpa_with_window(300));
    sound.assert_success();
}

/// Docker's legacy builder runs every stage before the target.
#[test]
fn the_stage_for_a_prebuilt_binary_builds_in_a_fresh_checkout() {
    let Some(program) = tool("buildah") else {
        return;
    };
    let folder = Scratch::create();
    let prefix = format!("--prefix={}/context/", folder.path().display());
    run(Command::new("git")
        .current_dir(ROOT)
        .args(["checkout-index", "--all", &prefix]));
    let build = [
        "build",
        "--isolation=chroot",
        "--pull-never",
        "--target=prebuilt",
        "context",
    ];
    buildah(&program, folder.path(), &build);
}

/// In a network of its own, which has only loopback.
#[test]
fn with_no_address_it_listens_on_both_families() {
    let Some(bwrap) = tool("bwrap") else {
        return;
    };
    let folder = Scratch::create();
    let script = r#"
        "$0" serve --dev --listen=:8443 --health-listen=:8080 &
        for _ in $(seq 300); do (: <>/dev/tcp/127.0.0.1/8080) 2>/dev/null && break; sleep 0.1; done
        for host in 127.0.0.1 ::1; do
            for port in 8443 8080; do (: <>"/dev/tcp/$host/$port") && echo "$host $port"; done
        done
        kill -9 $!"#;
    let mut command = Command::new(bwrap);
    command.current_dir(folder.path()).args([
        "--die-with-parent",
        "--unshare-net",
        "--dev-bind",
        "/",
        "/",
        "bash",
        "-c",
        script,
    ]);
    let reached = output(command.arg(env!("CARGO_BIN_EXE_scaleguard")));
    let has_ipv6 = Path::new("/proc/net/if_inet6").exists();
    let expected = ["127.0.0.1 8443", "127.0.0.1 8080", "::1 8443", "::1 8080"];
    assert_eq!(
        Vec::from_iter(reached.lines()),
        expected[..if has_ipv6 { 4 } else { 2 }]
    );
}
