//! A rule in CEL, loaded while the webhook runs.

use serde_json::json;

use crate::harness::cluster::Cluster;
use crate::harness::namespace::TestNamespace;
use crate::harness::verdict::Verdict::{Admitted, Clean, Denied};
use crate::support::objects::{Vary, deployment, hpa, labelled_namespace, scaled_object};
use crate::support::process::Scratch;
use crate::support::reload::mount;
use crate::support::wait::wait_for;

const RULE: &str = "web-needs-three";
const POLICY: &str = r#"kind: Policy
customRules:
  - id: web-needs-three
    severity: error
    when: namespaceObject.labels["env"] == "prod" && workload.labels[?"tier"].orValue("") == "web"
    require: autoscaler.minReplicas >= 3
    message: production needs at least 3 replicas
    at: minReplicas
"#;

#[test]
fn a_custom_rule_denies_an_hpa_and_a_scaled_object_alike_and_survives_a_wrong_edit() {
    let name = "custom-rule";
    let Some(cluster) = Cluster::shared() else {
        return;
    };
    let volume = Scratch::create();
    let set_policy = |text: &str| mount(volume.path(), &[("policy.yaml", text)]);
    set_policy("kind: Policy");
    let policy = format!("--policy={}", volume.path().join("policy.yaml").display());
    let web = |own: &str| deployment(name, own).with("/metadata/labels/tier", "web");
    let existing = [&web("api"), &web("worker"), &deployment(name, "other")];
    let namespace = TestNamespace::start_in(cluster, name, &[&policy], &existing);
    namespace.apply(&labelled_namespace(name, json!({"env": "prod"})), Admitted);

    // The workloads were read under a policy that had no use for their labels.
    set_policy(POLICY);
    wait_for("the rule is in force", true, || {
        let outcome = cluster
            .kubectl
            .send(&["create", "--dry-run=server"], &hpa(name, "api"));
        outcome.stderr.contains(RULE)
    });
    set_policy(&POLICY.replace("minReplicas >=", "minReplica >="));
    wait_for("the wrong policy is noticed", 1, || {
        namespace.server.metric(r#"reload_failed{file="policy"}"#)
    });
    namespace.server.wait_for_log(&["policy.yaml:6"]);

    let denied = Denied(RULE, &["production", "3"]);
    namespace.apply(&hpa(name, "api"), denied);
    namespace.apply(&scaled_object(name, "worker"), denied);
    namespace.apply(&hpa(name, "api").with("/spec/minReplicas", 3), Clean);
    namespace.apply(
        &scaled_object(name, "worker").with("/spec/minReplicaCount", 3),
        Clean,
    );
    namespace.apply(&hpa(name, "other"), Clean);
    namespace.apply(&web("other"), denied);
}
