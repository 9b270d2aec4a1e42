//! KEDA would refuse the object, or never run it.

use std::sync::Arc;

use crate::document::placeholders;
use crate::index::IndexKey;
use crate::model::autoscaler::Keda;
use crate::model::keda::authentication::Authentication;
use crate::model::keda::trigger::{Trigger, Triggers};
use crate::model::object::Object;
use crate::model::spec_error::{IGNORED_HERE, MISSING_FIELD, SpecError};
use crate::rules::finding::Finding;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("keda-invalid"),
    severity: Severity::Warning,
    summary: "KEDA would refuse the ScaledObject or ScaledJob, or never run it",
    page: r#"
KEDA accepts many objects that it then cannot run, and says so only in their status. This rule
reports what KEDA 2.20, its CRDs or its webhook refuse:

- An API version other than `keda.sh/v1alpha1`.
- A field that is unknown, misplaced or of the wrong type. Each value in a trigger's `metadata`
  must be a string, and a field such as `cooldownPeriod` has no effect there.
- A key that the scaler needs, such as a credential, where nothing supplies it. Keys that exclude
  each other.
- A value that the scaler cannot read, such as `yes` for `true`, a URL with no scheme, or a
  threshold that is no positive number. A Prometheus query that is not PromQL.
- A TriggerAuthentication that the trigger cannot do without, and that is absent or lacks the
  parameter. Its Secrets are never read.
- `metadata.type` on a CPU or memory trigger, which KEDA 2.18 removed, and `Utilization` on any
  other trigger.
- A cron trigger with a schedule or time zone that KEDA cannot read, with the same start and end,
  or with no replicas.
- A name, or a name for its HPA, of more than 63 characters. Two ScaledObjects with one HPA name.
- A `fallback` with only CPU and memory triggers. A formula with no target, with a name that no
  trigger has, or that is broken or gives no number.
- In a ScaledJob, an unknown strategy, a misplaced Job spec, or `restartPolicy: Always`.
- An `idleReplicaCount` above 0, and a `paused-replicas` annotation that is no number.

It does not fire for a trigger's type or key that scaleguard does not know, since KEDA grows; see
`trigger-unknown`. Nor does it fire for a field that an API server has kept, since the installed CRD
knows that. What `autoscaler-invalid` reports is not repeated.

The policy `recommended` makes this rule an error. What another release of KEDA or another server
may accept stays a warning, and so does all that depends on a TriggerAuthentication.

Bad:
```yaml
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  triggers:
    - {type: redis, metadata: {address: "cache.shop:6379", listName: jobs, listLength: 10}}
```

Good:
```yaml
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  triggers:
    - {type: redis, metadata: {address: "cache.shop:6379", listName: jobs, listLength: "10"}}
```
"#,
    reads: &[&kinds::AUTHENTICATION, &kinds::CLUSTER_AUTHENTICATION],
    checks: &[Check::Object(check)],
    ..DEFAULTS
};

/// KEDA puts both names into labels.
const LONGEST_NAME: usize = 63;

fn check(cx: &Context, object: &Arc<Object>, reporter: &mut Reporter) {
    if !object.meta.id.is_meant_for_keda() {
        return;
    }
    check_api_version(object, reporter);
    if let Some(triggers) = object.triggers() {
        report_faults(cx, object, triggers, reporter);
        for trigger in &triggers.list {
            check_authentication(cx, object, trigger, reporter);
        }
    }
    if kinds::SCALED_JOB.is(&object.meta.id) {
        check_name_length(object, LONGEST_NAME, reporter);
    }
    if let Some(autoscaler) = Typed::<Autoscaler>::of(object)
        && let Some(keda) = autoscaler.keda()
    {
        check_name_lengths(object, keda, reporter);
        check_hpa_is_its_own(cx, autoscaler, keda, reporter);
    }
}

fn check_api_version(object: &Arc<Object>, reporter: &mut Reporter) {
    let served = kinds::SCALED_OBJECT.api_version();
    let written = &object.meta.api_version;
    if *written == served || placeholders::is_in(written) {
        return;
    }
    let at = FieldRef::new(object, field::pointer("apiVersion"), "not served");
    let message = format!(
        "{} uses {written}, but KEDA 2 serves only {served}, so it never runs",
        object.meta.id
    );
    let edit = Edit::replace(at.pointer.clone(), served.as_str());
    let finding = if object.meta.id.group == kinds::SCALED_OBJECT.group {
        reporter
            .report(at, message, format!("use {served}"))
            .fix(Some(edit))
    } else {
        let help = format!(
            "use {served}; scaleTargetRef.deploymentName is called name there, and the other rules run only then"
        );
        reporter.report(at, message, help)
    };
    finding.subject("/apiVersion");
}

fn report_faults(cx: &Context, object: &Arc<Object>, triggers: &Triggers, reporter: &mut Reporter) {
    let is_left_out = |fault: &SpecError| {
        cx.environment.lacks_variables
            && fault.problem.starts_with(MISSING_FIELD)
            && fault.at.as_str().contains("/metadata/")
    };
    let mut all = triggers.faults.iter().chain(&triggers.possible_faults);
    if all.any(is_left_out) {
        reporter.unchecked("a saved bundle leaves out most of a trigger's metadata");
    }
    if object.meta.unknown.has(Fact::KedaSetting) {
        reporter.unchecked("a setting of KEDA's is a placeholder; the others are checked");
    }
    for fault in triggers.faults.iter().filter(|fault| !is_left_out(fault)) {
        report_fault(object, fault, reporter);
    }
    for fault in triggers
        .possible_faults
        .iter()
        .filter(|fault| !is_left_out(fault))
    {
        report_fault(object, fault, reporter).downgrade(Downgrade::Uncertain);
    }
}

fn report_fault<'r>(
    object: &Arc<Object>,
    fault: &SpecError,
    reporter: &'r mut Reporter,
) -> &'r mut Finding {
    let (id, path, problem) = (&object.meta.id, text::path(&fault.at), &fault.problem);
    let (label, message) = if problem == IGNORED_HERE {
        (
            "ignored",
            format!("KEDA ignores a key of {id}: {path} {problem}"),
        )
    } else {
        (
            "invalid",
            format!("{id} will not work as written: {path} {problem}"),
        )
    };
    let at = FieldRef::new(object, fault.at.clone(), label);
    reporter
        .report(at, message, &fault.help)
        .subject(fault.path_without_indexes())
        .fix(fault.fix.0.clone())
}

fn check_authentication(
    cx: &Context,
    object: &Arc<Object>,
    trigger: &Trigger,
    reporter: &mut Reporter,
) {
    let Some(reference) = trigger
        .authentication
        .as_ref()
        .filter(|it| !it.needs.is_empty())
    else {
        return;
    };
    if cx.environment.lacks_variables {
        return;
    }
    let (id, name) = (&object.meta.id, &reference.name);
    let kind = if reference.is_cluster_wide {
        &kinds::CLUSTER_AUTHENTICATION
    } else {
        &kinds::AUTHENTICATION
    };
    let found = cx.referenced::<Authentication>(kind, &id.namespace, name);
    // A ClusterTriggerAuthentication is usually kept with KEDA, and not with its users.
    let may_be_elsewhere = !cx.environment.reads_kind_of(&kind.id("", name))
        || (reference.is_cluster_wide && cx.environment.is_offline())
        || placeholders::is_in(name);
    let (need, lack) = match found.map(|found| &found.spec().gives) {
        Some(None) => {
            return reporter.needs_cluster(format!(
                "the parameters of {}/{name} are not known",
                kind.name
            ));
        }
        Some(Some(gives)) => (reference.first_unmet(gives), "does not provide that"),
        None if reference.first_unmet(&[]).is_none() => return,
        None if may_be_elsewhere => return reporter.needs_cluster(cx.why_not_found(kind, name)),
        None => (reference.first_unmet(&[]), "was not found"),
    };
    let Some(need) = need else { return };
    let at = FieldRef::new(
        object,
        trigger.at("authenticationRef/name"),
        "missing or incomplete",
    );
    let message = format!(
        "the {} trigger of {id} {}, and {} {name} {lack}",
        trigger.scaler, need.problem, kind.name
    );
    let help = match found {
        Some(_) => need.help.to_string(),
        None => format!("create that {}, or correct the name", kind.name),
    };
    // The two objects are often written together, and in either order.
    reporter
        .report(at, message, help)
        .subject(format!("authenticationRef/{name}"))
        .basis(Basis::MissingObject)
        .downgrade(Downgrade::Uncertain);
}

/// The field that decides what its HPA is called.
fn hpa_name_at(object: &Arc<Object>, keda: &Keda, label: &str) -> FieldRef {
    let path = match keda.hpa_name {
        Some(_) => "spec/advanced/horizontalPodAutoscalerConfig/name",
        None => "metadata/name",
    };
    FieldRef::new(object, field::pointer(path), label)
}

fn is_too_long(name: &str) -> bool {
    name.len() > LONGEST_NAME && !placeholders::is_in(name)
}

/// `room` is the length to advise.
fn check_name_length(object: &Arc<Object>, room: usize, reporter: &mut Reporter) {
    let id = &object.meta.id;
    if is_too_long(&id.name) {
        let at = FieldRef::new(object, field::pointer("metadata/name"), "too long");
        let message = format!(
            "the name of {id} has {} characters, but KEDA puts it into a label, which holds {LONGEST_NAME}",
            id.name.len()
        );
        let help = format!("shorten it to {room} characters");
        reporter.report(at, message, help).subject("name");
    }
}

fn check_name_lengths(object: &Arc<Object>, keda: &Keda, reporter: &mut Reporter) {
    let id = &object.meta.id;
    let hpa_name = keda.name_of_hpa(&id.name);
    let room = match keda.hpa_name {
        Some(_) => LONGEST_NAME,
        None => LONGEST_NAME - keda.name_of_hpa("").len(),
    };
    check_name_length(object, room, reporter);
    if !is_too_long(&id.name) && is_too_long(&hpa_name) {
        let message = format!(
            "the HPA of {id} would have a name of {} characters, but KEDA allows {LONGEST_NAME}",
            hpa_name.len()
        );
        let help = format!(
            "set spec.advanced.horizontalPodAutoscalerConfig.name to a name of {LONGEST_NAME} characters or fewer"
        );
        let at = hpa_name_at(object, keda, "too long for its HPA");
        reporter.report(at, message, help).subject("name");
    }
}

fn check_hpa_is_its_own(
    cx: &Context,
    autoscaler: Typed<Autoscaler>,
    keda: &Keda,
    reporter: &mut Reporter,
) {
    let id = autoscaler.id();
    let hpa = kinds::HPA.id(&id.namespace, &keda.name_of_hpa(&id.name));
    let sharing = cx
        .view
        .linked::<Autoscaler>(&IndexKey::Generating(hpa.clone()));
    // `autoscaler-conflict` reports two on one target.
    let is_rival = |other: &Typed<Autoscaler>| {
        other.target != autoscaler.target && !other.object.meta.deleting
    };
    let Some(rival) = sharing.into_iter().find(is_rival) else {
        return;
    };
    let message = format!("{id} and {} would both own {hpa}", rival.id());
    let help = "give each its own spec.advanced.horizontalPodAutoscalerConfig.name, or set none";
    let rival_at = rival
        .keda()
        .map(|keda| hpa_name_at(rival.object, keda, "the same name"));
    let finding = reporter
        .report(
            hpa_name_at(autoscaler.object, keda, "names its HPA"),
            message,
            help,
        )
        .subject(hpa.name)
        .add_related(rival_at);
    // With no namespace, they may be applied to different ones.
    if id.namespace.is_empty() {
        finding.downgrade(Downgrade::Uncertain);
    }
}
