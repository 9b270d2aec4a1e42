//! The policy's limits on exemptions, with the users and groups that the API server really reports.

use crate::harness::cluster::Cluster;
use crate::harness::namespace::TestNamespace;
use crate::harness::verdict::Verdict::{Admitted, Denied};
use crate::support::input::folder;
use crate::support::objects::{Vary, deployment};

#[test]
fn only_a_member_of_the_named_group_grants_an_exemption() {
    let name = "granted-by";
    let Some(cluster) = Cluster::shared() else {
        return;
    };
    let files = folder(&[(
        "policy.yaml",
        "kind: Policy\nexemptions: {grantedBy: {groups: [platform]}}",
    )]);
    let policy = format!("--policy={}", files.path().join("policy.yaml").display());
    let api = deployment(name, "api");
    let namespace = TestNamespace::start_in(cluster, name, &[&policy], &[&api]);

    let exempted = api
        .annotated("scaleguard.dev/ignore", "budget-exceeded")
        .annotated("scaleguard.dev/ignore-reason", "load test");
    let as_member = [
        "apply",
        "--as=operator",
        "--as-group=system:masters",
        "--as-group=platform",
    ];
    namespace.apply(
        &exempted,
        Denied("annotation-invalid", &["admin", "platform"]),
    );
    namespace.send(&as_member, &exempted, Admitted);
    namespace.apply(&exempted.with("/spec/replicas", 3), Admitted);
    namespace.apply(&api, Admitted);
}
