//! Which requests are denied. A row is a statement, the cluster's objects, a request and its verdict.

use serde_json::{Value, json};

use self::Verdict::*;
use super::neighbours::{claim, mounting, redis, scaled_job};
use super::objects::{USES, Vary, budget, deployment, hpa, owned_by, scaled_object};
use super::reviews::{self, ask, cluster_of, create, update};

const CPU: &str = "cpu-request-missing";
const SHORT: &str = "scale-down-stabilization-short";
const CONFLICT: &str = "autoscaler-conflict";
const BUDGET: &str = "budget-exceeded";
const MAX: &str = "/spec/maxReplicas";
const LIMIT: &str = "scaleguard.dev/max-replicas";
const WINDOW: &str = "/spec/behavior/scaleDown/stabilizationWindowSeconds";
const RESOURCES: &str = "/spec/template/spec/containers/0/resources";
const IMAGE: &str = "/spec/template/spec/containers/0/image";

#[derive(Debug)]
pub enum Verdict {
    Denied(&'static str),
    /// Admitted, with a warning from this rule.
    Warned(&'static str),
    /// Admitted, with or without warnings.
    Admitted,
    /// Admitted with no warning.
    Silent,
}

/// The request's old object joins each row's objects, as it would be in a cluster.
pub fn check(policy: &str, rows: Vec<(&str, Vec<Value>, Value, Verdict)>) {
    let policy = reviews::policy(policy);
    let mut failures = Vec::new();
    for (statement, mut objects, request, verdict) in rows {
        let old = &request["oldObject"];
        if old.is_object() && old["kind"] != "Scale" {
            objects.push(old.clone());
        }
        let reply = ask(&cluster_of(&objects), &policy, &request);
        let holds = match verdict {
            Denied(rule) => reply.denies(rule),
            Warned(rule) => reply.only_warns(rule),
            Admitted => reply.0.allowed,
            Silent => reply.0.allowed && reply.warnings().is_empty(),
        };
        if !holds {
            failures.push(format!("{statement}: expected {verdict:?}, got {reply:?}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// `shop/api`, sound.
fn api() -> Value {
    deployment("shop", "api")
}

/// `shop/api` with no CPU request.
fn bare_api() -> Value {
    api().without(RESOURCES)
}

fn api_hpa() -> Value {
    hpa("shop", "api")
}

/// The object with an exemption from `rule` that has no expiry.
pub fn exempt(object: &Value, rule: &str) -> Value {
    object
        .annotated("scaleguard.dev/ignore", rule)
        .annotated("scaleguard.dev/ignore-reason", "load test")
}

pub fn edit(old: &Value, pointer: &str, value: impl Into<Value>) -> Value {
    update(old, &old.with(pointer, value))
}

pub fn annotate(old: &Value, key: &str, value: &str) -> Value {
    update(old, &old.annotated(key, value))
}

fn by(manager: &str, dry_run: bool, request: &Value) -> Value {
    request
        .with("/dryRun", dry_run)
        .with("/options", json!({"fieldManager": manager}))
}

#[test]
#[rustfmt::skip]
fn only_a_new_or_worse_error_is_denied() {
    let containers = "/spec/template/spec/containers";
    let app = api().pointer(containers).unwrap()[0].clone();
    let proxy = json!({"name": "proxy", "image": "proxy:1"});
    let with_proxy = api().with(containers, json!([app, proxy]));
    let short = api_hpa().with(WINDOW, 30);
    let over = api_hpa().annotated(USES, "db=20");
    let full = || vec![api(), budget("db", 100)];
    let reports = deployment("shop", "reports").annotated(USES, "db=10").with("/spec/replicas", 20);
    let limited = api_hpa().annotated(LIMIT, "6");
    check("", vec![
        ("a sound autoscaler", vec![api()], create(&api_hpa()), Silent),
        ("an autoscaler on a bare workload", vec![bare_api()], create(&api_hpa()), Denied(CPU)),
        ("a workload edit under an autoscaler", vec![api_hpa()], update(&api(), &bare_api()), Denied(CPU)),
        ("the same under KEDA", vec![scaled_object("shop", "api")], update(&api(), &bare_api()), Denied(CPU)),
        ("the same with no autoscaler", vec![], update(&api(), &bare_api()), Silent),
        ("an image bump beside an old fault", vec![api_hpa()], edit(&bare_api(), IMAGE, "app:2"), Warned(CPU)),
        ("a second bare container", vec![api_hpa()], edit(&bare_api(), &format!("{containers}/-"), proxy.clone()), Denied(CPU)),
        ("reordered containers", vec![api_hpa()], edit(&with_proxy, containers, json!([proxy, app])), Warned(CPU)),
        ("an autoscaler moved to a bare workload", vec![bare_api(), deployment("shop", "web").without(RESOURCES)],
            edit(&api_hpa(), "/spec/scaleTargetRef/name", "web"), Denied(CPU)),
        ("a shorter window", vec![api()], edit(&short, WINDOW, 10), Denied(SHORT)),
        ("a longer window, still short", vec![api()], edit(&short, WINDOW, 45), Warned(SHORT)),
        ("a window mended", vec![api()], edit(&short, WINDOW, 300), Silent),
        ("a higher maximum over budget", full(), edit(&over, MAX, 7), Denied(BUDGET)),
        ("a larger claim over budget", full(), annotate(&over, USES, "db=21"), Denied(BUDGET)),
        ("a smaller claim, still over", full(), annotate(&over, USES, "db=19"), Warned(BUDGET)),
        ("a higher maximum with the same demand", full(), update(&over, &over.with(MAX, 12).annotated(USES, "db=10")), Warned(BUDGET)),
        ("a new consumer of a full budget", [full(), vec![reports.clone()]].concat(), create(&api_hpa().annotated(USES, "db=1")), Denied(BUDGET)),
        ("more fixed replicas over budget", full(), edit(&reports, "/spec/replicas", 21), Denied(BUDGET)),
        ("a maximum raised past its limit", vec![api()], edit(&limited, MAX, 7), Denied(BUDGET)),
        ("an exemption removed", vec![api()], update(&exempt(&short, SHORT), &short), Warned(SHORT)),
        ("an exemption removed as the fault worsens", vec![api()], update(&exempt(&short, SHORT), &short.with(WINDOW, 0)), Denied(SHORT)),
        ("an exemption on the workload", vec![exempt(&api(), SHORT)], create(&short), Admitted),
        ("a budget waived with no expiry", full(), create(&exempt(&over, BUDGET)), Denied(BUDGET)),
        ("a neighbour's fault", vec![bare_api(), short.clone(), deployment("shop", "web")], create(&hpa("shop", "web")), Silent),
        ("a misspelt annotation", vec![api()], annotate(&api_hpa(), "scaleguard.dev/use", "db=1"), Denied("annotation-invalid")),
    ]);
}

#[test]
#[rustfmt::skip]
fn recovery_is_never_denied() {
    let short = api_hpa().with(WINDOW, 0);
    let over = api_hpa().annotated(USES, "db=20").with(MAX, 12);
    let full = || vec![api(), budget("db", 100)];
    let dying = api_hpa().with("/metadata/deletionTimestamp", "2026-01-01T00:00:00Z");
    let scale = json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "api", "namespace": "shop"}, "spec": {"replicas": 2}});
    let scale_up = edit(&scale, "/spec/replicas", 500).with("/resource", create(&api())["resource"].clone()).with("/subResource", "scale");
    let owner = api().with("/metadata/uid", "u-1");
    let earlier = owned_by(&bare_api().with("/kind", "ReplicaSet").with("/metadata/name", "api-5d4f"), &owner)
        .with("/spec/replicas", 0)
        .with("/spec/template/metadata/labels/pod-template-hash", "5d4f");
    let rollback = update(&owner, &owner.without(RESOURCES));
    let keda = scaled_object("shop", "api").with("/metadata/uid", "u-1");
    let generated = owned_by(&short.with("/metadata/name", "keda-hpa-api"), &keda);
    let as_keda = create(&generated).with("/userInfo/username", "system:serviceaccount:keda:keda-operator");
    check("", vec![
        ("a delete", vec![bare_api()], update(&short, &short).with("/operation", "DELETE").with("/object", Value::Null), Admitted),
        ("an object being deleted", vec![api()], edit(&dying, WINDOW, 0), Admitted),
        ("/status", vec![api()], edit(&api_hpa(), WINDOW, 0).with("/subResource", "status"), Admitted),
        ("/scale under an autoscaler", vec![api().annotated(USES, "db=20"), api_hpa(), budget("db", 120)], scale_up, Admitted),
        ("a budget cut", vec![api(), over.clone()], edit(&budget("db", 500), "/spec/capacity", 1), Admitted),
        ("a budget created too small", vec![api(), over.clone()], create(&budget("db", 1)), Admitted),
        ("a lower maximum", full(), edit(&over, MAX, 11), Warned(BUDGET)),
        ("a first limit", vec![api()], annotate(&api_hpa(), LIMIT, "3"), Warned(BUDGET)),
        ("a first limit on the workload", vec![api_hpa()], annotate(&api(), LIMIT, "3"), Warned(BUDGET)),
        ("a tighter limit", vec![api()], annotate(&api_hpa().annotated(LIMIT, "6"), LIMIT, "3"), Warned(BUDGET)),
        ("a first claim", full(), annotate(&api_hpa(), USES, "db=20"), Warned(BUDGET)),
        ("a first claim on the workload", vec![api_hpa(), budget("db", 100)], annotate(&api(), USES, "db=20"), Warned(BUDGET)),
        ("but not with a higher maximum", full(), update(&api_hpa(), &over), Denied(BUDGET)),
        ("nor a lower maximum with a new fault", full(), update(&over, &over.with(MAX, 4).with(WINDOW, 0)), Denied(SHORT)),
        ("a rollback", vec![api_hpa(), earlier.clone()], rollback.clone(), Warned(CPU)),
        ("but not to a template that never ran", vec![api_hpa(), earlier.with(IMAGE, "app:0")], rollback.clone(), Denied(CPU)),
        ("nor to another Deployment's", vec![api_hpa(), owned_by(&earlier, &deployment("shop", "web"))], rollback, Denied(CPU)),
        ("the HPA that KEDA generates", vec![bare_api(), keda.clone()], as_keda, Admitted),
        ("but not one whose owner is missing", vec![api()], create(&generated), Denied(SHORT)),
        ("a ReplicaSet", vec![api(), api_hpa()], create(&earlier), Silent),
    ]);

    let cluster = cluster_of(&[api(), keda, generated.clone()]);
    let reply = ask(&cluster, &reviews::policy(""), &edit(&generated, MAX, 50));
    assert!(reply.0.allowed && reply.warnings()[0].contains("revert"), "{reply:?}");
}

#[test]
#[rustfmt::skip]
fn objects_may_arrive_in_any_order() {
    let short = api_hpa().with(WINDOW, 0);
    let keda = scaled_object("shop", "api");
    let successor = keda.annotated("scaleguard.dev/replaces", "HorizontalPodAutoscaler/api");
    let third = api_hpa().with("/metadata/name", "third");
    check("rules: {target-not-found: {severity: error}}", vec![
        ("unless the policy says otherwise", vec![], create(&api_hpa()), Denied("target-not-found")),
    ]);
    check("", vec![
        ("an autoscaler before its target", vec![], create(&api_hpa()), Warned("target-not-found")),
        ("rules that need no target still run", vec![], create(&short), Denied(SHORT)),
        ("the workload arrives bare", vec![api_hpa()], create(&bare_api()), Denied(CPU)),
        ("the workload arrives under a faulty autoscaler", vec![short.clone()], create(&api()), Admitted),
        ("the workload arrives under two", vec![api_hpa(), keda.clone()], create(&api()), Admitted),
        ("KEDA after an HPA", vec![api(), api_hpa()], create(&keda), Denied(CONFLICT)),
        ("an HPA after KEDA", vec![api(), keda.clone()], create(&api_hpa()), Denied(CONFLICT)),
        ("an edit to one of two rivals", vec![api(), keda.clone()], edit(&api_hpa(), MAX, 7), Warned(CONFLICT)),
        ("a third rival", vec![api(), api_hpa(), keda], create(&third), Denied(CONFLICT)),
        ("a declared hand-over", vec![api(), api_hpa()], create(&successor), Warned(CONFLICT)),
        ("its revert", vec![api(), successor.clone()], create(&api_hpa()), Warned(CONFLICT)),
        ("a hand-over covers one rival", vec![api(), api_hpa(), third], create(&successor), Denied(CONFLICT)),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_gitops_dry_run_is_not_denied_for_another_object() {
    let flux = "kustomize-controller";
    let argo = "argocd-controller";
    let new_hpa = create(&api_hpa());
    let drop_request = update(&api(), &bare_api());
    check("", vec![
        ("anyone else's dry run", vec![bare_api()], by("kubectl", true, &new_hpa), Denied(CPU)),
        ("Flux", vec![bare_api()], by(flux, true, &new_hpa), Warned(CPU)),
        ("Argo CD", vec![api_hpa()], by(argo, true, &drop_request), Warned(CPU)),
        ("a fault in the object alone", vec![api()], by(flux, true, &create(&api_hpa().with(WINDOW, 0))), Denied(SHORT)),
        ("the real write", vec![bare_api()], by(flux, false, &new_hpa), Denied(CPU)),
        ("the real write of a workload", vec![api_hpa()], by(flux, false, &drop_request), Denied(CPU)),
    ]);
    check("gitOps: {fieldManagers: [deployer], workloadEdits: warn}", vec![
        ("a listed manager's dry run", vec![bare_api()], by("deployer", true, &new_hpa), Warned(CPU)),
        ("the list replaces the default", vec![bare_api()], by(flux, true, &new_hpa), Denied(CPU)),
        ("its workload edit", vec![api_hpa()], by("deployer", false, &drop_request), Warned(CPU)),
        ("its autoscaler", vec![bare_api()], by("deployer", false, &new_hpa), Denied(CPU)),
        ("anyone else's workload edit", vec![api_hpa()], by("kubectl", false, &drop_request), Denied(CPU)),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_vpa_is_judged_from_either_side() {
    const VPA: &str = "vpa-conflict";
    const MODE: &str = "/spec/updatePolicy/updateMode";
    const PAUSED: &str = "autoscaling.keda.sh/paused";
    let vpa = json!({"apiVersion": "autoscaling.k8s.io/v1", "kind": "VerticalPodAutoscaler", "metadata": {"name": "api", "namespace": "shop"},
        "spec": {"targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"}, "updatePolicy": {"updateMode": "Recreate"}}});
    let off = vpa.with(MODE, "Off");
    let pair = || vec![api(), api_hpa()];
    let on_memory = vpa.with("/spec/resourcePolicy", json!({"containerPolicies": [{"containerName": "*", "controlledResources": ["memory"]}]}));
    let paused = scaled_object("shop", "api").annotated(PAUSED, "true");
    check("", vec![
        ("a VPA after an HPA", pair(), create(&vpa), Denied(VPA)),
        ("an HPA after a VPA", vec![api(), vpa.clone()], create(&api_hpa()), Denied(VPA)),
        ("a VPA with no autoscaler", vec![api()], create(&vpa), Silent),
        ("a VPA that only recommends", pair(), create(&off), Silent),
        ("switched on", pair(), update(&off, &vpa), Denied(VPA)),
        ("switched off", pair(), update(&vpa, &off), Silent),
        ("an edit to an old conflict", pair(), edit(&vpa, MODE, "Initial"), Warned(VPA)),
        ("a VPA on memory with no bounds", pair(), create(&on_memory), Warned("vpa-unbounded")),
        ("an exemption on the VPA", pair(), create(&exempt(&vpa, VPA)), Admitted),
        ("a VPA while KEDA is paused", vec![api(), paused.clone()], create(&vpa), Warned(VPA)),
        ("KEDA resumes", vec![api(), vpa.clone()], annotate(&paused, PAUSED, "false"), Denied(VPA)),
    ]);
}

#[test]
#[rustfmt::skip]
fn only_a_person_is_warned_of_a_scale() {
    const MANUAL: &str = "manual-scale";
    let scale = json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "api", "namespace": "shop"}, "spec": {"replicas": 2}});
    let to = |replicas: i32| edit(&scale, "/spec/replicas", replicas).with("/resource", create(&api())["resource"].clone()).with("/subResource", "scale");
    let by_user = |name: &str| to(5).with("/userInfo/username", name);
    let pair = || vec![api(), api_hpa()];
    let paused = scaled_object("shop", "api").with("/spec/maxReplicaCount", 4).annotated("autoscaling.keda.sh/paused", "true");
    let paused_at_one = paused.annotated("autoscaling.keda.sh/paused-replicas", "1");
    let consumer = || vec![api().annotated(USES, "db=20"), budget("db", 100)];
    check("", vec![
        ("an autoscaled workload", pair(), to(5), Warned(MANUAL)),
        ("to zero", pair(), to(0), Warned(MANUAL)),
        ("to the count that it has", pair(), to(2), Silent),
        ("one whose manifest pins the count", vec![api().with("/spec/replicas", 2), api_hpa()], to(5), Warned(MANUAL)),
        ("one with an old fault", vec![api(), api_hpa().annotated(USES, "db=20"), budget("db", 100)], to(3), Warned(MANUAL)),
        ("one with no autoscaler", vec![api()], to(5), Silent),
        ("a consumer within its budget", consumer(), to(4), Silent),
        ("a consumer past its budget", consumer(), to(6), Denied(BUDGET)),
        ("the same while KEDA is paused", [consumer(), vec![paused]].concat(), to(6), Denied(BUDGET)),
        ("or paused at a count", [consumer(), vec![paused_at_one]].concat(), to(6), Denied(BUDGET)),
        ("a workload past its own limit", vec![api().annotated(LIMIT, "4")], to(5), Warned(MANUAL)),
        ("the HPA controller", pair(), by_user("system:serviceaccount:kube-system:horizontal-pod-autoscaler"), Silent),
        ("KEDA", vec![api(), scaled_object("shop", "api")], by_user("system:serviceaccount:keda:keda-operator"), Silent),
    ]);
    check("rules: {manual-scale: {severity: error}}", vec![("as an error", pair(), to(5), Denied(MANUAL))]);
}

#[test]
#[rustfmt::skip]
fn a_rollback_waives_only_what_its_template_causes() {
    const REPLICAS: &str = "/spec/replicas";
    let running = api().annotated(USES, "db=10").with(REPLICAS, 4).with(IMAGE, "app:2");
    let returned = running.with(IMAGE, "app:1");
    let replica_set = |deployment: &Value| {
        let set = deployment.with("/kind", "ReplicaSet").with("/metadata/name", "api-5d4f").with(REPLICAS, 0);
        owned_by(&set, &running)
    };
    let history = |earlier: &Value| vec![budget("db", 100), replica_set(earlier)];
    let bare = returned.without(RESOURCES);
    let larger_pool = returned.annotated(USES, "db=30");
    check("", vec![
        ("the template alone", history(&returned), update(&running, &returned), Silent),
        ("with 500 replicas", history(&returned), update(&running, &returned.with(REPLICAS, 500)), Denied(BUDGET)),
        ("with a claim that never ran", history(&returned), update(&running, &larger_pool), Denied(BUDGET)),
        ("with a claim that those pods had, and that no longer fits", history(&larger_pool), update(&running, &larger_pool), Denied(BUDGET)),
        ("with a misspelt annotation", history(&returned), update(&running, &returned.annotated("scaleguard.dev/use", "db=1")), Denied("annotation-invalid")),
        ("a template with no request", [history(&bare), vec![api_hpa()]].concat(), update(&running, &bare), Warned(CPU)),
    ]);
}

#[test]
fn what_keda_does_next_is_not_held_against_a_scaled_object() {
    let scaler = scaled_object("shop", "api").annotated(USES, "db=10");
    let owner = json!([{"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "name": "api", "controller": true}]);
    let generated = api_hpa()
        .with("/metadata/name", "keda-hpa-api")
        .with("/metadata/ownerReferences", owner)
        .annotated(USES, "db=10");
    let twin = api().with("/metadata/name", "twin");
    let retarget = update(&scaler, &scaler.with("/spec/scaleTargetRef/name", "twin"));
    let window = "/spec/advanced/horizontalPodAutoscalerConfig/behavior/scaleDown/stabilizationWindowSeconds";
    let short = scaled_object("shop", "api").with(window, 30);
    let paused = short.annotated("autoscaling.keda.sh/paused-scale-in", "true");
    check(
        "",
        vec![
            (
                "a new target is no rival of the old HPA, and the old one keeps only the claim of its one pod",
                vec![budget("db", 70), api(), twin, generated],
                retarget,
                Admitted,
            ),
            (
                "lifting a pause reveals an old fault",
                vec![api()],
                update(&paused, &short),
                Warned(SHORT),
            ),
            (
                "but must not make it worse",
                vec![api()],
                update(&paused, &short.with(window, 0)),
                Denied(SHORT),
            ),
        ],
    );
}

#[test]
fn a_warning_that_is_cut_keeps_its_remedy() {
    let name = "a".repeat(200);
    let short = hpa("shop", &name).with(WINDOW, 0);
    let reply = ask(
        &cluster_of(&[deployment("shop", &name)]),
        &reviews::policy("mode: warn"),
        &create(&short),
    );
    let warning = reply
        .warnings()
        .iter()
        .find(|line| line.starts_with(SHORT))
        .unwrap();
    assert_eq!(warning.chars().count(), 256);
    assert!(
        warning.ends_with("…; set behavior.scaleDown.stabilizationWindowSeconds to 60 or more"),
        "{warning}"
    );
}

#[test]
fn a_warning_is_never_cut_in_the_middle_of_a_number() {
    let policy = reviews::policy("mode: warn");
    let mut cut = 0;
    for length in 100..160 {
        let name = "a".repeat(length);
        let over = hpa("shop", &name).annotated(USES, "db=123456");
        let reply = ask(
            &cluster_of(&[deployment("shop", &name), budget("db", 987_654)]),
            &policy,
            &create(&over.with(MAX, 9)),
        );
        let (text, _) = reply.warnings()[0].split_once(';').unwrap();
        cut += usize::from(text.ends_with('…'));
        for number in text.split(|c: char| !c.is_ascii_digit()) {
            assert!(["", "1111104", "987654"].contains(&number), "{text}");
        }
    }
    assert!(cut > 40, "{cut}");
}

#[test]
#[rustfmt::skip]
fn the_recommended_policy_denies_only_new_faults_that_are_certain() {
    const INVALID: &str = "keda-invalid";
    const AT_ZERO: &str = "target-at-zero";
    const HPA_NAME: &str = "/spec/advanced/horizontalPodAutoscalerConfig/name";
    let queue = redis("address: 'a.b:1'");
    let broken = redis("listLength: '5'");
    let applied = |replicas: i32| {
        let manifest = json!({"spec": {"replicas": replicas}}).to_string();
        api().with("/spec/replicas", replicas).annotated("kubectl.kubernetes.io/last-applied-configuration", &manifest)
    };
    check("extends: recommended", vec![
        ("a sound trigger", vec![api()], create(&queue), Silent),
        ("a trigger with no address", vec![api()], create(&broken), Denied(INVALID)),
        ("an edit beside that old fault", vec![api()], edit(&broken, "/spec/maxReplicaCount", 7), Warned(INVALID)),
        ("a ScaledJob with that fault", vec![], create(&scaled_job("{type: redis, metadata: {listName: a}}")), Denied(INVALID)),
        ("a field that the installed CRD has kept", vec![api()], create(&queue.with("/spec/fieldOfALaterKeda", 1)), Silent),
        ("a type of a later KEDA", vec![api()], create(&queue.with("/spec/triggers/0/type", "later")), Warned("trigger-unknown")),
        ("another's HPA name", vec![api(), scaled_object("shop", "web").with(HPA_NAME, "keda-hpa-api")], create(&queue), Denied(INVALID)),
        ("zero replicas in the manifest", vec![api_hpa()], update(&applied(2), &applied(0)), Denied(AT_ZERO)),
        ("an HPA for those", vec![applied(0)], create(&api_hpa()), Denied(AT_ZERO)),
        ("zero replicas by hand", vec![api_hpa()], edit(&applied(2), "/spec/replicas", 0), Admitted),
    ]);
    let with_variable = api().with("/spec/template/spec/containers/0/env", json!([{"name": "ADDRESS", "value": "a.b"}]));
    check("", vec![
        ("the default policy only warns", vec![api()], create(&broken), Warned(INVALID)),
        ("a variable that a trigger reads is removed", vec![redis("addressFromEnv: ADDRESS")], update(&with_variable, &api()), Warned("trigger-unreachable")),
        ("a volume is added", vec![api_hpa(), claim("ReadWriteOnce")], update(&api(), &mounting(&api())), Warned("volume-not-shareable")),
    ]);
}

#[test]
fn an_unset_window_is_told_only_at_creation_and_when_the_behavior_changes() {
    const UNSET: &str = "scale-down-stabilization-unset";
    let unset = api_hpa().without("/spec/behavior");
    let faster = unset.with(
        "/spec/behavior",
        json!({"scaleUp": {"stabilizationWindowSeconds": 30}}),
    );
    check(
        "",
        vec![
            ("a creation", vec![api()], create(&unset), Warned(UNSET)),
            (
                "a window removed",
                vec![api()],
                update(&api_hpa(), &unset),
                Warned(UNSET),
            ),
            (
                "another behavior",
                vec![api()],
                update(&unset, &faster),
                Warned(UNSET),
            ),
            (
                "another maximum",
                vec![api()],
                update(&unset, &unset.with(MAX, 7)),
                Silent,
            ),
        ],
    );
}
