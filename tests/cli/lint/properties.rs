//! Seeded properties. Each case has a namespace of its own, so that one run judges them all.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::json;

use crate::repository::*;
use crate::support::input::lint_stdin;
use crate::support::objects::{Vary, budget, deployment, hpa, scaled_object};

fn judge<'a>(objects: impl IntoIterator<Item = &'a Value>, args: &[&str]) -> Value {
    let stream: String = objects
        .into_iter()
        .map(|object| format!("---\n{object}\n"))
        .collect();
    let report = lint_stdin(stream, args).json();
    assert_eq!(report["errors"], json!([]));
    report
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// A quantity, and its value in thousandths, worked out as one fraction and rounded up.
fn quantity(rng: &mut Rng) -> (String, u128) {
    let decimal = [
        ("n", -9),
        ("u", -6),
        ("m", -3),
        ("", 0),
        ("k", 3),
        ("M", 6),
        ("G", 9),
        ("e2", 2),
        ("E+4", 4),
        ("e-5", -5),
    ];
    let (suffix, tens, factor) = match pick(rng, &decimal) {
        (suffix, tens) if rng.u8(..4) > 0 => (suffix, tens, 1),
        _ => pick(
            rng,
            &[("Ki", 0, 1 << 10), ("Mi", 0, 1 << 20), ("Gi", 0, 1 << 30)],
        ),
    };
    let length = rng.u32(1..19);
    let places = rng.usize(..13);
    let digits = rng.u128(..10u128.pow(length));
    let padded = format!("{digits:0places$}");
    let (whole, fraction) = padded.split_at(padded.len() - places);
    let point = if places > 0 || rng.bool() { "." } else { "" };
    let power: i32 = tens + 3 - places as i32;
    let milli = (digits * factor * 10u128.pow(power.max(0) as u32))
        .div_ceil(10u128.pow((-power).max(0) as u32));
    (
        format!(
            "{}{whole}{point}{fraction}{suffix}",
            pick(rng, &["", "+", "0"])
        ),
        milli,
    )
}

/// `quantity-suspicious` fires from 256 cores, and prints the amount exactly.
#[test]
fn quantities_agree_with_exact_arithmetic() {
    let mut rng = Rng::with_seed(1);
    let cases: Vec<_> = (0..1000)
        .map(|_| quantity(&mut rng))
        .filter(|(_, milli)| *milli < 1 << 62)
        .collect();
    let objects = cases.iter().enumerate().flat_map(|(number, (written, _))| {
        let namespace = format!("n{number}");
        let request = "/spec/template/spec/containers/0/resources/requests/cpu";
        [
            deployment(&namespace, "api").with(request, written.as_str()),
            hpa(&namespace, "api"),
        ]
    });
    let report = judge(&objects.collect::<Vec<_>>(), &[]);
    let suspicious = items(&report["findings"])
        .iter()
        .filter(|finding| finding["rule"] == "quantity-suspicious");
    let said: BTreeMap<_, _> = suspicious
        .map(|found| (text(&found["object"]["namespace"]), text(&found["message"])))
        .collect();
    assert!(said.len() > 200, "{}", said.len());
    for (number, (written, milli)) in cases.iter().enumerate() {
        let shown = if milli % 1000 == 0 {
            format!("{} cores", milli / 1000)
        } else {
            format!("{milli}m cores")
        };
        let read = said
            .get(format!("n{number}").as_str())
            .and_then(|message| message.rsplit(" is ").next());
        assert_eq!(
            read,
            (*milli >= 256_000).then_some(shown.as_str()),
            "{written}"
        );
    }
}

/// A workload, its autoscaler and a budget, with any mix of the faults that have a fix.
fn random_objects(rng: &mut Rng, namespace: &str) -> Vec<Value> {
    let min = rng.u32(..5);
    let max = rng.u32(4..20);
    let (mut scaler, behavior) = if rng.u8(..3) == 0 {
        let keda = scaled_object(namespace, "api")
            .with("/spec/minReplicaCount", min)
            .with("/spec/maxReplicaCount", max);
        let omitted = pick(
            rng,
            &[
                "/spec/minReplicaCount",
                "/spec/maxReplicaCount",
                "/spec/advanced",
            ],
        );
        (
            keda.without(omitted),
            "/spec/advanced/horizontalPodAutoscalerConfig/behavior",
        )
    } else {
        let version = pick(
            rng,
            &["autoscaling/v2", "autoscaling/v2", "autoscaling/v2beta2"],
        );
        let plain = hpa(namespace, "api")
            .without("/spec/behavior")
            .with("/apiVersion", version);
        (
            plain
                .with("/spec/minReplicas", min)
                .with("/spec/maxReplicas", max),
            "/spec/behavior",
        )
    };
    if rng.bool() {
        scaler = scaler.with(
            &format!("{behavior}/scaleDown/stabilizationWindowSeconds"),
            rng.u32(..200),
        );
    }
    let mut workload = deployment(namespace, "api");
    let declarations = [
        ("warm-up", format!("{}s", rng.u32(1..5000))),
        ("max-replicas", rng.u32(1..12).to_string()),
        ("uses", format!("{namespace}={}", rng.u32(1..40))),
    ];
    for (key, value) in &declarations {
        if rng.bool() {
            workload = workload.annotated(&format!("scaleguard.dev/{key}"), value);
        }
    }
    vec![workload, scaler, budget(namespace, rng.u64(20..200))]
}

#[test]
fn a_fix_removes_its_finding_and_adds_no_error() {
    let policy = folder(&[(
        "policy.yaml",
        &format!("{POLICY}rules: {{min-replicas-low: {{severity: warning, min: 3}}}}"),
    )]);
    let policy = policy.path().join("policy.yaml");
    let args = ["--policy", policy.to_str().unwrap()];
    let by_namespace = |objects: Vec<Value>| {
        let mut found = BTreeMap::<String, Vec<Value>>::new();
        for finding in items(&judge(&objects, &args)["findings"]) {
            found
                .entry(text(&finding["object"]["namespace"]).into())
                .or_default()
                .push(finding.clone());
        }
        found
    };
    let seeded = |seed: u64| random_objects(&mut Rng::with_seed(seed), &format!("n{seed}"));
    let before = by_namespace((0..300).flat_map(seeded).collect());
    let fixable = |seed: u64| {
        before
            .get(&format!("n{seed}"))
            .into_iter()
            .flatten()
            .filter(|found| found["fix"] != json!([]))
    };

    // Each round applies one more of every case's fixes, alone.
    let mut rules = BTreeSet::new();
    for round in 0..(0..300).map(|seed| fixable(seed).count()).max().unwrap() {
        let chosen: Vec<_> = (0..300)
            .filter_map(|seed| Some((seed, fixable(seed).nth(round)?)))
            .collect();
        let mended = chosen.iter().flat_map(|(seed, finding)| {
            let mut objects = seeded(*seed);
            let object = objects
                .iter_mut()
                .find(|object| object["kind"] == finding["object"]["kind"])
                .unwrap();
            json_patch::patch(
                object,
                &serde_json::from_value::<json_patch::Patch>(finding["fix"].clone()).unwrap(),
            )
            .unwrap();
            objects
        });
        let after = by_namespace(mended.collect());
        for (seed, fixed) in chosen {
            rules.insert(text(&fixed["rule"]));
            let namespace = format!("n{seed}");
            for left in after.get(&namespace).into_iter().flatten() {
                let is_old = before[&namespace]
                    .iter()
                    .any(|old| old["fingerprint"] == left["fingerprint"]);
                let is_fine = left["fingerprint"] != fixed["fingerprint"]
                    && (is_old || left["severity"] != "error");
                assert!(
                    is_fine,
                    "seed {seed}: {} for {} leaves {}",
                    fixed["fix"], fixed["message"], left["message"]
                );
            }
        }
    }
    assert!(rules.len() >= 6, "too few rules were tried: {rules:?}");
}
