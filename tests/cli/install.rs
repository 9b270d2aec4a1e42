//! The chart, the plain manifests and the release workflow, through the real tools. No pod ever runs here.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::binary::scaleguard;
use crate::support::helm::{CHART, Helm, ROOT, first, parse, pod};
use crate::support::json::items;
use crate::support::tools::{run, tool};

const CONFIGURATION: &str = "ValidatingWebhookConfiguration";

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
        let objects = helm.render(&values);
        let policy = helm.home.path().join("policy.yaml");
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
fn all_but_one_webhook_fail_open_and_our_namespace_is_excluded_whatever_the_values() {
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
        ["Fail", "Ignore", "Ignore", "Ignore", "Ignore", "Ignore"]
    );
    for webhook in webhooks {
        assert_eq!(
            webhook["namespaceSelector"]["matchExpressions"][0]["values"],
            json!(["scaleguard"])
        );
    }
}

#[test]
fn extra_containers_run_beside_the_webhook() {
    let Some(helm) = Helm::find() else { return };
    let proxy = json!({"name": "proxy", "image": "proxy", "args": ["--port=8005"]});
    let objects = helm.render(&json!({"extraContainers": [proxy]}));
    let containers = &pod(&objects)["containers"];
    assert!(
        containers[0]["name"] == "scaleguard" && containers[1] == proxy,
        "{containers}"
    );
}

#[test]
fn one_value_keeps_secrets_from_the_webhook_and_one_mounts_a_baseline() {
    let Some(helm) = Helm::find() else { return };
    let receives_secrets = |objects: &[Value]| {
        first(objects, CONFIGURATION)
            .to_string()
            .contains("secrets")
    };
    assert!(receives_secrets(&helm.render(&json!({}))));

    let baseline = "{\n  \"version\": 1,\n  \"findings\": []\n}\n";
    let objects = helm.render(&json!({"webhook": {"helmReleases": false}, "baseline": baseline}));
    assert!(!receives_secrets(&objects));
    assert_eq!(
        first(&objects, "ConfigMap")["data"]["baseline.json"],
        baseline
    );
    let args = pod(&objects)["containers"][0]["args"].as_array().unwrap();
    assert!(args.contains(&json!("--baseline=/etc/scaleguard/policy/baseline.json")));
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
    let Some(helm) = Helm::find() else {
        return;
    };
    let Some(promtool) = tool("promtool") else {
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
    let test = json!({
        "interval": "5m",
        "input_series": [
            desired("flaps", &["2 8"; 10].join(" ")),
            desired("rises", "2+1x20"),
            desired("falls", "30-1x20"),
            {"series": "scaleguard_enforcing{job='scaleguard'}", "values": "0+0x20"},
        ],
        "promql_expr_test": [fires("HorizontalPodAutoscalerFlapping", json!("{hpa='flaps'}")), fires("ScaleguardNotEnforcing", json!("{}"))],
    });
    test_alerts(&helm, &promtool, &objects, test);
}

#[test]
fn the_mutating_webhook_is_off_by_default_always_fails_open_and_trusts_the_same_certificate() {
    let Some(helm) = Helm::find() else { return };
    let mutating = "MutatingWebhookConfiguration";
    assert!(
        helm.render(&json!({}))
            .iter()
            .all(|object| object["kind"] != mutating)
    );
    for certificates in [
        json!({"source": "cert-manager"}),
        json!({"source": "secret", "secretName": "own", "caBundle": "PEM"}),
    ] {
        let webhook = json!({"limitScaling": true, "failurePolicy": "Fail", "timeoutSeconds": 10});
        let objects = helm.render(&json!({"webhook": webhook, "certificates": certificates}));
        let [own, other] = [mutating, CONFIGURATION].map(|kind| first(&objects, kind));
        assert_eq!(own["metadata"], other["metadata"]);
        let (own, other) = (&own["webhooks"][0], &other["webhooks"][0]);
        assert_eq!(
            own["clientConfig"]["caBundle"],
            other["clientConfig"]["caBundle"]
        );
        assert_eq!(own["namespaceSelector"], other["namespaceSelector"]);
        assert_eq!(
            (&own["failurePolicy"], &own["timeoutSeconds"]),
            (&json!("Ignore"), &json!(2))
        );
    }
}

#[test]
fn a_budget_alerts_when_it_holds_someone_back_or_is_nearly_full_with_nothing_to_hold_it() {
    let (Some(helm), Some(promtool)) = (Helm::find(), tool("promtool")) else {
        return;
    };
    let mut series = Vec::new();
    for (name, claimed, in_use, limits) in [
        ("quiet", 480, 100, 0),
        ("open", 480, 190, 0),
        ("fits", 200, 200, 0),
        ("held", 480, 200, 1),
        ("past", 480, 210, 1),
    ] {
        for (metric, value) in [
            ("capacity", 210),
            ("reserved", 10),
            ("claimed", claimed),
            ("in_use", in_use),
            ("limits_scaling", limits),
        ] {
            series.push(json!({"series": format!("scaleguard_budget_{metric}{{job='scaleguard',budget='{name}'}}"), "values": format!("{value}+0x20")}));
        }
    }
    for (name, verdict, values) in [
        ("held", "cut", "1+4x20"),
        ("once", "cut", "1+0x20"),
        ("trial", "would_cut", "1+4x20"),
    ] {
        series.push(json!({"series": format!("scaleguard_scale_ups_limited_total{{job='scaleguard',budget='{name}',verdict='{verdict}'}}"), "values": values}));
    }
    let fires = |alert: &str, budgets: &[&str]| {
        let samples = budgets
            .iter()
            .map(|name| json!({"labels": format!("{{budget='{name}'}}"), "value": 1}));
        json!({"expr": format!("count by (budget) (ALERTS{{alertname='{alert}', alertstate='firing'}})"), "eval_time": "20m", "exp_samples": Vec::from_iter(samples)})
    };
    for (is_installed, nearly_full) in [
        (true, &["open", "past"][..]),
        (false, &["open", "held", "past"]),
    ] {
        let objects = helm.render(&json!({"mode": "enforce", "monitoring": {"alerts": true}, "webhook": {"limitScaling": is_installed}}));
        let expected = [
            fires("ScaleguardScalingLimited", &["held"]),
            fires("ScaleguardBudgetNearlyFull", nearly_full),
        ];
        test_alerts(
            &helm,
            &promtool,
            &objects,
            json!({"interval": "1m", "input_series": series, "promql_expr_test": expected}),
        );
    }
}

fn test_alerts(helm: &Helm, promtool: &Path, objects: &[Value], test: Value) {
    let cases = json!({"rule_files": ["rules.json"], "tests": [test]});
    fs::write(
        helm.home.path().join("rules.json"),
        first(objects, "PrometheusRule")["spec"].to_string(),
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
fn actionlint_accepts_the_workflows() {
    let Some(actionlint) = tool("actionlint") else {
        return;
    };
    let Some(shellcheck) = tool("shellcheck") else {
        return;
    };
    let mut command = Command::new(actionlint);
    let output = command
        .current_dir(ROOT)
        .arg("-shellcheck")
        .arg(shellcheck)
        .args([
            ".github/workflows/release.yaml",
            ".github/workflows/test.yaml",
        ])
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stdout)
    );
}

#[test]
fn one_value_withholds_every_config_map_but_the_node_autoscalers() {
    let Some(helm) = Helm::find() else { return };
    let mentions = |values: Value| {
        let objects = helm.render(&values);
        let roles = objects
            .iter()
            .filter(|object| object["kind"] == "ClusterRole");
        let rules = roles.flat_map(|role| role["rules"].as_array().unwrap());
        let unlimited = rules.filter(|rule| {
            rule["resources"] == json!(["configmaps"]) && rule["resourceNames"].is_null()
        });
        (
            unlimited.count(),
            first(&objects, CONFIGURATION)
                .to_string()
                .contains("configmaps"),
            first(&objects, "Deployment")
                .to_string()
                .contains("--no-config-maps"),
        )
    };
    assert_eq!(mentions(json!({})), (2, true, false));
    assert_eq!(mentions(json!({"readConfigMaps": false})), (0, false, true));
}

#[test]
fn the_chart_takes_every_key_of_a_policy_that_the_webhook_reads() {
    let Some(helm) = Helm::find() else { return };
    let schema: Value = fs::read_to_string(format!("{ROOT}/policies/policy.schema.json"))
        .unwrap()
        .parse()
        .unwrap();
    let not_for_the_chart = ["apiVersion", "kind", "metadata", "mode", "lint", "clusters"];
    for key in schema["properties"].as_object().unwrap().keys() {
        let is_taken = helm
            .template(&json!({"policy": {key: "x"}}))
            .status
            .success();
        assert_eq!(
            is_taken,
            !not_for_the_chart.contains(&key.as_str()),
            "{key}"
        );
    }
}

#[test]
fn the_chart_fixes_no_address_family_and_keeps_aks_from_editing_it() {
    let Some(helm) = Helm::find() else {
        return;
    };
    for source in ["self", "cert-manager"] {
        let objects = helm.render(&json!({"certificates": {"source": source}}));
        let args = items(&pod(&objects)["containers"][0]["args"]);
        assert!(
            args.contains(&json!("--listen=:8443"))
                && args.contains(&json!("--health-listen=:8080"))
        );
        let annotations =
            &first(&objects, "ValidatingWebhookConfiguration")["metadata"]["annotations"];
        assert_eq!(annotations["admissions.enforcer/disabled"], "true");
    }
}

#[test]
fn the_chart_binds_only_its_own_account_and_has_a_flow_schema_for_each_kubernetes() {
    let Some(helm) = Helm::find() else { return };
    let objects = helm.render(&json!({}));
    let subjects = Vec::from_iter(
        objects
            .iter()
            .filter_map(|object| object["subjects"].as_array())
            .flatten(),
    );
    assert!(
        !subjects.is_empty()
            && subjects
                .iter()
                .all(|subject| subject["kind"] == "ServiceAccount"),
        "{subjects:?}"
    );

    for (kubernetes, version) in [("1.28.9-gke.1", "v1beta3"), ("1.29.0-eks-1", "v1")] {
        let mut template = helm.command();
        let rendered = template
            .args(["template", CHART, "--kube-version", kubernetes])
            .output()
            .unwrap();
        let expected =
            format!("apiVersion: flowcontrol.apiserver.k8s.io/{version}\nkind: FlowSchema");
        assert!(
            String::from_utf8_lossy(&rendered.stdout).contains(&expected),
            "{rendered:?}"
        );
    }
}
