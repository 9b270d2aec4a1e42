//! The chart and the plain manifests, installed into a real API server. No pod ever runs here.

use serde_json::{Value, json};

use crate::harness::cluster::Cluster;
use crate::support::helm::{CHART, Helm, ROOT, pod};
use crate::support::tools::run;
use crate::support::wait::wait_for;

const ACCOUNT: &str = "--as=system:serviceaccount:scaleguard:scaleguard";

#[test]
fn helm_and_kustomize_install_and_helm_leaves_only_the_crds() {
    let Some(helm) = Helm::find() else {
        return;
    };
    let Some(cluster) = Cluster::start() else {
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
        let kinds = "deploy,svc,sa,cm,secret,lease,pdb,role,rolebinding,clusterrole,clusterrolebinding,validatingwebhookconfigurations,mutatingwebhookconfigurations,flowschemas,crd";
        let names = kubectl(&["get", kinds, "--output=name"])
            .assert_success()
            .stdout;
        names
            .lines()
            .filter(|name| name.contains("scaleguard"))
            .map(String::from)
            .collect::<Vec<_>>()
    };

    let may = |args: &[&str]| {
        kubectl(&[&["auth", "can-i", ACCOUNT], args].concat())
            .stdout
            .trim()
            == "yes"
    };

    release(&["install", "scaleguard", CHART, "--create-namespace"]);
    let by_helm: Vec<_> = installed()
        .into_iter()
        .filter(|name| !name.contains("sh.helm.release"))
        .collect();
    // What the replicas write must outlast an upgrade.
    let certificate = json!({"data": {"ca.crt": "UEVN"}}).to_string();
    kubectl(&["patch", "secret/scaleguard-tls", "--patch", &certificate]).assert_success();
    let entry = |name| json!({"name": name, "clientConfig": {"caBundle": "UEVN"}});
    let entries = ["validate.scaleguard.dev", "configmaps.scaleguard.dev"].map(entry);
    let bundle = json!({"webhooks": entries}).to_string();
    kubectl(&[
        "patch",
        "validatingwebhookconfigurations/scaleguard",
        "--patch",
        &bundle,
    ])
    .assert_success();
    release(&[
        "upgrade",
        "scaleguard",
        CHART,
        "--set=mode=enforce,readConfigMaps=false,webhook.limitScaling=true",
    ]);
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

    let status = [
        "get",
        "configmaps",
        "--all-namespaces",
        "--field-selector=metadata.name=cluster-autoscaler-status",
        ACCOUNT,
    ];
    kubectl(&status).assert_success();
    wait_for("other ConfigMaps are withheld", false, || {
        may(&["list", "configmaps"]) || may(&["get", "configmap/other"])
    });

    let mutating = "mutatingwebhookconfiguration.admissionregistration.k8s.io/scaleguard";
    assert!(installed().iter().any(|name| name == mutating) && may(&["patch", mutating]));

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

    wait_for("the Role is in force", true, || {
        may(&["patch", "secret/scaleguard-tls"])
    });
    for right in [
        ["get", "secret/other"],
        ["list", "secrets"],
        ["create", "secrets"],
        ["create", "leases"],
        ["patch", "deployments"],
        ["patch", "mutatingwebhookconfigurations/scaleguard"],
        ["patch", "downstreambudgets"],
    ] {
        assert!(!may(&right), "{right:?}");
    }

    assert!(may(&["watch", "configmaps", "--all-namespaces"]));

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
