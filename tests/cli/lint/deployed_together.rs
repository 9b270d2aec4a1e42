//! What one cluster runs is what is checked, although its parts come from several roots.

use serde_json::json;

use super::flux::kustomization;
use crate::repository::*;
use crate::support::objects::{Vary, budget, deployment, hpa, job};

const RESOURCES: &str = "/spec/template/spec/containers/0/resources";

fn flux(name: &str, path: &str, operation: Option<Value>) -> String {
    let patch = operation
        .map(|it| json!({"target": {"kind": "Deployment"}, "patch": json!([it]).to_string()}));
    kustomization(json!({"path": path, "patches": Vec::from_iter(patch)}))
        .with("/metadata/name", name)
        .to_string()
}

fn argo(name: &str, cluster: &str, path: &str) -> Value {
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": name},
        "spec": {"destination": {"name": cluster, "namespace": "shop"}, "source": {"path": path}}})
}

fn rules(report: &Value) -> Vec<&str> {
    let errors = items(&report["findings"])
        .iter()
        .filter(|it| it["severity"] == "error");
    errors.map(|it| text(&it["rule"])).collect()
}

#[test]
fn a_target_is_taken_as_flux_patches_it_and_not_as_its_file_has_it() {
    let Some(repository) = Repository::with_tools(&[]) else {
        return;
    };
    let request = json!({"op": "add", "path": RESOURCES, "value": {"requests": {"cpu": "1"}}});
    repository
        .write(
            "apps/api/api.yaml",
            deployment("shop", "api").without(RESOURCES).to_string(),
        )
        .write("apps/hpa/hpa.yaml", hpa("shop", "api").to_string())
        .write(
            "clusters/prod/api.yaml",
            flux("api", "./apps/api", Some(request)),
        )
        .write("clusters/prod/hpa.yaml", flux("hpa", "./apps/hpa", None));
    repository.report(".", 0);

    let consumers =
        json!([{"namespace": "shop", "kind": "Deployment", "name": "api", "perReplica": 10}]);
    let replicas = json!({"op": "add", "path": "/spec/replicas", "value": 20});
    fs::remove_file(repository.path("apps/hpa/hpa.yaml")).unwrap();
    fs::remove_file(repository.path("clusters/prod/hpa.yaml")).unwrap();
    repository
        .write(
            "budget.yaml",
            budget("db", 120)
                .with("/spec/consumers", consumers)
                .to_string(),
        )
        .write(
            "clusters/prod/api.yaml",
            flux("api", "./apps/api", Some(replicas)),
        );
    assert_eq!(rules(&repository.report(".", 1)), ["budget-exceeded"]);
}

#[test]
fn two_clusters_of_a_group_both_count_although_their_deployers_have_one_name() {
    let api = deployment("shop", "api")
        .annotated("scaleguard.dev/uses", "db=10")
        .with("/spec/replicas", 8)
        .to_string();
    let from_argo = |cluster, path| argo("api", cluster, path).to_string();
    for [eu, us] in [
        [
            flux("apps", "./prod/eu", None),
            flux("apps", "./prod/eu", None),
        ],
        [from_argo("eu", "prod/eu"), from_argo("us", "prod/eu")],
        [from_argo("eu", "prod/eu"), from_argo("us", "prod/us")],
    ] {
        let Some(repository) = Repository::with_tools(&[
            (".scaleguard.yaml", "clusters: {prod: ['prod/*']}"),
            ("budget.yaml", &budget("db", 120).to_string()),
            ("clusters/eu/apps.yaml", &eu),
            ("clusters/us/apps.yaml", &us),
            ("prod/eu/api.yaml", &api),
        ]) else {
            return;
        };
        if us.contains("prod/us") {
            repository.write("prod/us/api.yaml", &api);
        }
        let report = repository.report(".", 1);
        assert!(
            text(&report["findings"][0]["message"]).contains("160"),
            "{us}: {report:#}"
        );
    }
}

#[test]
fn an_autoscaler_is_paired_with_the_workload_that_goes_to_its_own_cluster() {
    let removal = json!([{"target": {"kind": "Deployment"}, "patch": json!([{"op": "remove", "path": RESOURCES}]).to_string()}]);
    for (without_request, status) in [("dev", 0), ("prod", 1)] {
        let Some(repository) = Repository::with_tools(&[
            ("api/kustomization.yaml", "resources: [api.yaml]"),
            ("api/api.yaml", &deployment("shop", "api").to_string()),
            ("hpa/hpa.yaml", &hpa("shop", "api").to_string()),
            (
                "hpa-prod.yaml",
                &argo("hpa-prod", "prod", "hpa").to_string(),
            ),
        ]) else {
            return;
        };
        for cluster in ["dev", "prod"] {
            let mut application = argo(&format!("api-{cluster}"), cluster, "api");
            if cluster == without_request {
                application = application.with("/spec/source/kustomize/patches", removal.clone());
            }
            repository.write(&format!("api-{cluster}.yaml"), application.to_string());
        }
        repository.report(".", status);
    }
}

#[test]
fn a_root_with_only_a_job_is_rendered_for_a_budget_that_matches_it() {
    let matching = budget("db", 120)
        .with("/spec/match/hosts", json!(["orders.db"]))
        .with("/spec/defaultPerReplica", 10);
    let env = json!([{"name": "DB_HOST", "value": "orders.db"}]);
    let job = job("shop", "import", 20).with("/spec/template/spec/containers/0/env", env);
    let Some(repository) = Repository::with_tools(&[
        ("budget.yaml", &matching.to_string()),
        ("import/kustomization.yaml", "resources: [job.yaml]"),
        ("import/job.yaml", &job.to_string()),
    ]) else {
        return;
    };
    assert_eq!(rules(&repository.report(".", 1)), ["budget-exceeded"]);
}

#[test]
fn a_generator_that_argo_cd_would_refuse_is_named() {
    let list = json!({"list": {"elements": [{"a": "b"}]}});
    let around = |inner: Value| json!({"matrix": {"generators": [list, inner]}});
    for (generator, reason) in [
        (json!({"list": {"elementsYaml": "- {a: 1"}}), "elementsYaml"),
        (around(around(around(list.clone()))), "nests more than 2"),
    ] {
        let set = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "all"},
            "spec": {"generators": [generator], "template": argo("api", "prod", ".")}});
        let report = Repository::of(&[("set.yaml", &set.to_string())]).report(".", 0);
        assert!(not_read(&report).concat().contains(reason), "{report:#}");
    }
}

#[test]
fn a_patch_stays_in_its_namespace_when_a_part_of_the_root_is_left_out() {
    let objects = [
        deployment("a", "api"),
        deployment("b", "api"),
        hpa("a", "api"),
        hpa("b", "api").with("/spec/minReplicas", 5),
    ];
    let patch = json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "api", "namespace": "a"}, "spec": {"maxReplicas": 4}});
    let Some(repository) = Repository::with_tools(&[
        (
            "kustomization.yaml",
            "{resources: [all.yaml, 'https://example.com/base'], patches: [{path: patch.yaml}]}",
        ),
        (
            "all.yaml",
            &objects.map(|it| it.to_string()).join("\n---\n"),
        ),
        ("patch.yaml", &patch.to_string()),
    ]) else {
        return;
    };
    assert_eq!(findings(&repository.report(". --offline", 0)), [""; 0]);
}
