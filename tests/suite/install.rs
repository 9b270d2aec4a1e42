//! The chart, the plain manifests and the release workflow, through the real tools. No pod ever runs here.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::{Value, json};

use crate::support::binary::scaleguard;
use crate::support::cluster::Cluster;
use crate::support::process::Scratch;
use crate::support::tools::{run, tool};
use crate::support::wait::wait_until;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const CHART: &str = "manifests/chart";
const CONFIGURATION: &str = "ValidatingWebhookConfiguration";
const ACCOUNT: &str = "--as=system:serviceaccount:scaleguard:scaleguard";

/// The real `helm` for the namespace `scaleguard`, with a home of its own and no cluster but the one given.
struct Helm {
    program: PathBuf,
    home: Scratch,
}

impl Helm {
    fn find() -> Option<Self> {
        Some(Self {
            program: tool("helm")?,
            home: Scratch::create(),
        })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command
            .current_dir(ROOT)
            .env_clear()
            .env("HOME", self.home.path())
            .arg("--namespace=scaleguard");
        command
    }

    fn template(&self, values: &Value) -> Output {
        let file = self.home.path().join("values.json");
        fs::write(&file, values.to_string()).unwrap();
        self.command()
            .args([
                "template",
                "scaleguard",
                CHART,
                "--kube-version=1.34.0",
                "--values",
            ])
            .arg(file)
            .output()
            .unwrap()
    }

    #[track_caller]
    fn render(&self, values: &Value) -> Vec<Value> {
        let output = self.template(values);
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        parse(&String::from_utf8(output.stdout).unwrap())
    }
}

fn parse(yaml: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(yaml).unwrap()
}

#[track_caller]
fn first<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    objects
        .iter()
        .find(|object| object["kind"] == kind)
        .unwrap_or_else(|| panic!("no {kind} was rendered"))
}

fn pod(objects: &[Value]) -> &Value {
    &first(objects, "Deployment")["spec"]["template"]["spec"]
}

#[test]
fn the_plain_install_is_what_the_chart_renders() {
    let Some(helm) = Helm::find() else { return };
    let shipped = parse(&fs::read_to_string(format!("{ROOT}/manifests/install.yaml")).unwrap());
    let rendered = helm.render(&json!({}));
    // Helm's releases differ in the order of kinds.
    assert!(
        shipped.len() == rendered.len() && rendered.iter().all(|object| shipped.contains(object)),
        "run: helm template scaleguard manifests/chart --namespace scaleguard > manifests/install.yaml"
    );
    assert_eq!(
        helm.template(&json!({})).stdout,
        helm.template(&json!({})).stdout
    );
    assert!(
        pod(&shipped)["containers"][0]["image"]
            .as_str()
            .unwrap()
            .ends_with(concat!(":", env!("CARGO_PKG_VERSION")))
    );
}

#[test]
fn it_starts_by_warning_and_one_value_enforces() {
    let Some(helm) = Helm::find() else { return };
    let in_shop =
        json!({"policy": {"overrides": [{"match": {"namespaces": ["shop"]}, "mode": "enforce"}]}});
    for (values, status) in [
        (json!({}), 0),
        (json!({"mode": "enforce"}), 1),
        (in_shop, 1),
    ] {
        let (objects, policy) = (helm.render(&values), helm.home.path().join("policy.yaml"));
        fs::write(
            &policy,
            first(&objects, "ConfigMap")["data"]["policy.yaml"]
                .as_str()
                .unwrap(),
        )
        .unwrap();
        let linted = scaleguard()
            .args(["lint", "examples/shop/broken", "--policy"])
            .arg(policy)
            .output()
            .unwrap();
        assert_eq!(linted.status.code(), Some(status), "{values}: {linted:?}");
    }
}

#[test]
fn what_only_warns_fails_open_and_our_namespace_is_excluded_whatever_the_values() {
    let Some(helm) = Helm::find() else { return };
    let objects =
        helm.render(&json!({"webhook": {"failurePolicy": "Fail", "excludedNamespaces": []}}));
    let webhooks = first(&objects, CONFIGURATION)["webhooks"]
        .as_array()
        .unwrap();
    assert_eq!(
        webhooks
            .iter()
            .map(|webhook| &webhook["failurePolicy"])
            .collect::<Vec<_>>(),
        ["Fail", "Ignore", "Ignore"]
    );
    for webhook in webhooks {
        assert_eq!(
            webhook["namespaceSelector"]["matchExpressions"][0]["values"],
            json!(["scaleguard"])
        );
    }
}

#[test]
fn each_certificate_source_renders() {
    let Some(helm) = Helm::find() else { return };
    let bundle = |objects: &[Value]| {
        first(objects, CONFIGURATION)["webhooks"][0]["clientConfig"]["caBundle"].clone()
    };
    let mounted = |objects: &[Value]| pod(objects)["volumes"][1]["secret"]["secretName"].clone();

    let managed = helm.render(&json!({}));
    assert!(bundle(&managed).is_null() && first(&managed, "Secret")["data"].is_null());

    let issued = helm.render(&json!({"certificates": {"source": "cert-manager"}}));
    assert_eq!(
        first(&issued, CONFIGURATION)["metadata"]["annotations"]["cert-manager.io/inject-ca-from"],
        "scaleguard/scaleguard"
    );
    let leaf = issued
        .iter()
        .find(|object| object["spec"]["dnsNames"] == json!(["scaleguard.scaleguard.svc"]))
        .unwrap();
    assert_eq!(leaf["spec"]["secretName"], mounted(&issued));

    let own = json!({"source": "secret", "secretName": "mine", "caBundle": "PEM", "clientCaConfigMap": "callers"});
    let own = helm.render(&json!({"certificates": own}));
    assert_eq!(
        (bundle(&own), mounted(&own)),
        (json!("UEVN"), json!("mine"))
    );
    assert_eq!(pod(&own)["volumes"][2]["configMap"]["name"], "callers");

    for objects in [&issued, &own] {
        let rights = format!(
            "{}{}",
            first(objects, "Role"),
            first(objects, "ClusterRole")
        );
        assert!(
            !rights.contains("secrets") && !rights.contains("validatingwebhook"),
            "{rights}"
        );
    }
}

#[test]
fn bad_values_are_refused_by_name() {
    let Some(helm) = Helm::find() else { return };
    for (values, named) in [
        (json!({"mode": "deny"}), "mode"),
        (json!({"policy": {"mode": "enforce"}}), "policy"),
        (
            json!({"certificates": {"source": "secret", "secretName": "mine"}}),
            "certificates.caBundle",
        ),
    ] {
        let output = helm.template(&values);
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(named),
            "{values}: {output:?}"
        );
    }
}

#[test]
fn the_alerts_parse_and_tell_flapping_from_a_ramp() {
    let (Some(helm), Some(promtool)) = (Helm::find(), tool("promtool")) else {
        return;
    };
    let monitoring =
        json!({"serviceMonitor": true, "alerts": true, "labels": {"release": "metrics"}});
    let objects = helm.render(&json!({"mode": "enforce", "monitoring": monitoring}));
    assert_eq!(
        first(&objects, "ServiceMonitor")["metadata"]["labels"]["release"],
        "metrics"
    );

    let desired = |name: &str, values: &str| json!({"series": format!("kube_horizontalpodautoscaler_status_desired_replicas{{hpa='{name}'}}"), "values": values});
    let fires = |alert: &str, labels: Value| {
        let series = format!("count by (hpa) (ALERTS{{alertname='{alert}', alertstate='firing'}})");
        json!({"expr": series, "eval_time": "90m", "exp_samples": [{"labels": labels, "value": 1}]})
    };
    let cases = json!({"rule_files": ["rules.json"], "tests": [{
        "interval": "5m",
        "input_series": [
            desired("flaps", &["2 8"; 10].join(" ")),
            desired("rises", "2+1x20"),
            desired("falls", "30-1x20"),
            {"series": "scaleguard_enforcing{job='scaleguard'}", "values": "0+0x20"},
        ],
        "promql_expr_test": [fires("HorizontalPodAutoscalerFlapping", json!("{hpa='flaps'}")), fires("ScaleguardNotEnforcing", json!("{}"))],
    }]});
    fs::write(
        helm.home.path().join("rules.json"),
        first(&objects, "PrometheusRule")["spec"].to_string(),
    )
    .unwrap();
    fs::write(helm.home.path().join("cases.json"), cases.to_string()).unwrap();
    run(Command::new(promtool)
        .current_dir(helm.home.path())
        .args(["test", "rules", "cases.json"]));
}

#[test]
fn our_manifests_pass_our_strict_policy() {
    let linted = scaleguard()
        .args([
            "lint",
            "--policy=strict",
            "--format=json",
            "manifests/install.yaml",
        ])
        .output()
        .unwrap();
    assert!(linted.status.success(), "{linted:?}");
    assert_eq!(
        serde_json::from_slice::<Value>(&linted.stdout).unwrap()["findings"],
        json!([])
    );
}

#[test]
fn actionlint_accepts_the_release_workflow() {
    let (Some(actionlint), Some(shellcheck)) = (tool("actionlint"), tool("shellcheck")) else {
        return;
    };
    let mut command = Command::new(actionlint);
    let output = command
        .current_dir(ROOT)
        .arg("-shellcheck")
        .arg(shellcheck)
        .arg(".github/workflows/release.yaml")
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stdout)
    );
}

#[test]
fn helm_and_kustomize_install_and_helm_leaves_only_the_crds() {
    let (Some(helm), Some(cluster)) = (Helm::find(), Cluster::start()) else {
        return;
    };
    let kubectl = |args: &[&str]| {
        cluster
            .kubectl
            .run(&[&["--namespace=scaleguard"], args].concat())
    };
    let release = |args: &[&str]| {
        run(helm
            .command()
            .args(["--kubeconfig", cluster.kubeconfig()])
            .args(args))
    };
    let installed = || {
        let kinds = "deploy,svc,sa,cm,secret,lease,pdb,role,rolebinding,clusterrole,clusterrolebinding,validatingwebhookconfigurations,crd";
        let names = kubectl(&["get", kinds, "--output=name"])
            .assert_success()
            .stdout;
        names
            .lines()
            .filter(|name| name.contains("scaleguard"))
            .map(String::from)
            .collect::<Vec<_>>()
    };

    release(&["install", "scaleguard", CHART, "--create-namespace"]);
    let by_helm: Vec<_> = installed()
        .into_iter()
        .filter(|name| !name.contains("sh.helm.release"))
        .collect();
    // What the replicas write must outlast an upgrade.
    let certificate = json!({"data": {"ca.crt": "UEVN"}}).to_string();
    kubectl(&["patch", "secret/scaleguard-tls", "--patch", &certificate]).assert_success();
    let bundle = json!({"webhooks": [{"name": "validate.scaleguard.dev", "clientConfig": {"caBundle": "UEVN"}}]}).to_string();
    kubectl(&[
        "patch",
        "validatingwebhookconfigurations/scaleguard",
        "--patch",
        &bundle,
    ])
    .assert_success();
    release(&["upgrade", "scaleguard", CHART, "--set=mode=enforce"]);
    for object in [
        "secret/scaleguard-tls",
        "validatingwebhookconfigurations/scaleguard",
    ] {
        assert!(
            kubectl(&["get", object, "--output=jsonpath={.data}{.webhooks}"])
                .stdout
                .contains("UEVN"),
            "{object}"
        );
    }

    release(&["uninstall", "scaleguard"]);
    let crd =
        |plural| format!("customresourcedefinition.apiextensions.k8s.io/{plural}.scaleguard.dev");
    assert_eq!(
        installed(),
        ["downstreambudgets", "workloadusages"].map(crd)
    );

    cluster
        .kubectl
        .run(&["apply", "-k", &format!("{ROOT}/manifests")])
        .assert_success();
    assert_eq!(installed(), by_helm);

    let may = |args: &[&str]| {
        kubectl(&[&["auth", "can-i", ACCOUNT], args].concat())
            .stdout
            .trim()
            == "yes"
    };
    wait_until("the Role is in force", || {
        may(&["patch", "secret/scaleguard-tls"])
            .then_some(())
            .ok_or("not yet".into())
    });
    for right in [
        ["get", "secret/other"],
        ["list", "secrets"],
        ["patch", "deployments"],
        ["patch", "downstreambudgets"],
    ] {
        assert!(!may(&right), "{right:?}");
    }

    let status = [
        "get",
        "configmaps",
        "--all-namespaces",
        "--field-selector=metadata.name=cluster-autoscaler-status",
        ACCOUNT,
    ];
    kubectl(&status).assert_success();
    assert!(!may(&["list", "configmaps"]) && !may(&["get", "configmap/other"]));

    let mut spec = pod(&helm.render(&json!({}))).clone();
    let create = |spec: &Value| {
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "replica"}, "spec": spec});
        cluster.kubectl.send(
            &["create", "--namespace=scaleguard", "--dry-run=server"],
            &pod,
        )
    };
    create(&spec).assert_success();
    // Shows that the restricted level was in force.
    spec["securityContext"].take();
    let refused = create(&spec);
    assert!(
        !refused.status.success() && refused.stderr.contains("restricted"),
        "{refused}"
    );
}
