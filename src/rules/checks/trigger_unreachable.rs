//! KEDA's operator cannot resolve a host or a variable that a trigger names.

use std::sync::Arc;

use crate::document::placeholders;
use crate::index::IndexKey;
use crate::index::variables::InContainer;
use crate::model::keda::scalers::ADDRESS_KEYS;
use crate::model::keda::trigger::may_be_a_password;
use crate::model::keda::trigger::{Trigger, Triggers};
use crate::model::object::Object;
use crate::model::pod::Role;
use crate::model::referenced::Service;
use crate::model::setting::Setting;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("trigger-unreachable"),
    severity: Severity::Warning,
    summary: "KEDA's operator cannot resolve the host or the variable that a trigger names",
    page: r#"
A trigger is read by KEDA's operator, in the operator's own pod and namespace, and not by your
pods. So these fail, although they work for the application:

- `localhost`, which is the operator's pod.
- A Service's name with no namespace, such as `cache:6379`. The rule fires if the Service is in the
  trigger's own namespace, and KEDA is not. The address may also come from a `*FromEnv` variable.
- A `*FromEnv` variable that the source container lacks. That is the first container, unless
  `envSourceContainerName` names another.

The rule is unchecked if a Secret or an unread ConfigMap could set the variable, or if no Service of
that name is known. KEDA is taken to run in the namespaces `keda`, `keda-system`, `openshift-keda`
and `kube-system`, and wherever its operator is seen. If you run a proxy as a sidecar of the
operator, `localhost` is right: exempt the object.

Bad:
```yaml
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  triggers:
    - {type: redis, metadata: {address: "localhost:6379", listName: jobs}}
```

Good:
```yaml
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  triggers:
    - {type: redis, metadata: {address: "cache.shop.svc:6379", listName: jobs}}
```
"#,
    reads: &[&kinds::SERVICE],
    checks: &[Check::Object(check)],
    ..DEFAULTS
};

const KEDA_NAMESPACES: [&str; 4] = ["keda", "keda-system", "openshift-keda", "kube-system"];

fn check<'a>(cx: &Context<'a>, object: &'a Arc<Object>, reporter: &mut Reporter) {
    let Some(triggers) = object.triggers() else {
        return;
    };
    for trigger in &triggers.list {
        for (key, host) in &trigger.hosts {
            let at = FieldRef::new(object, trigger.metadata_at(key), "read by KEDA's operator");
            check_host(cx, host, at, None, reporter);
        }
    }
    let reads_variables = triggers
        .list
        .iter()
        .any(|trigger| !trigger.variables.is_empty());
    if (reads_variables || triggers.env_container.is_some())
        && let Some(source) = source_container(cx, object, triggers, reporter)
    {
        for trigger in &triggers.list {
            check_variables(cx, object, trigger, source, reporter);
        }
    }
}

/// `set_at` is the variable that holds the host, if the trigger does not.
fn check_host(
    cx: &Context,
    host: &Text,
    at: FieldRef,
    set_at: Option<FieldRef>,
    reporter: &mut Reporter,
) {
    let id = at.id().clone();
    let is_loopback = ["localhost", "0.0.0.0"].contains(&host.as_str()) || host.starts_with("127.");
    let (message, help) = if is_loopback {
        (
            format!(
                "a trigger of {id} connects to {host}, which to KEDA's operator is its own pod"
            ),
            "use the address of a Service, with its namespace".to_string(),
        )
    } else if is_service_out_of_reach(cx, &id.namespace, host, reporter) {
        let namespace = if id.namespace.is_empty() {
            "NAMESPACE"
        } else {
            &id.namespace
        };
        (
            format!(
                "a trigger of {id} connects to {host}, a name that KEDA's operator cannot resolve from its own namespace"
            ),
            format!("write the host as {host}.{namespace}.svc"),
        )
    } else {
        return;
    };
    reporter
        .report(at, message, help)
        .subject(host.clone())
        .add_related(set_at);
}

fn is_service_out_of_reach(
    cx: &Context,
    namespace: &Text,
    host: &str,
    reporter: &mut Reporter,
) -> bool {
    if host.contains('.') || keda_runs_in(cx, namespace) {
        return false;
    }
    let found = cx.referenced::<Service>(&kinds::SERVICE, namespace, host);
    if found.is_none() {
        reporter.unchecked(cx.why_not_found(&kinds::SERVICE, host));
    }
    found.is_some()
}

fn keda_runs_in(cx: &Context, namespace: &Text) -> bool {
    let has_operator = |key: &'static str| {
        let label = (Text::new_static(key), Text::new_static("keda-operator"));
        let key = IndexKey::Labelled {
            namespace: namespace.clone(),
            label,
        };
        !cx.view.objects(&key).is_empty()
    };
    KEDA_NAMESPACES.contains(&namespace.as_str())
        || ["app", "name", "app.kubernetes.io/name"]
            .into_iter()
            .any(has_operator)
}

/// KEDA reads neither init containers nor native sidecars.
fn source_container<'a>(
    cx: &Context<'a>,
    object: &Arc<Object>,
    triggers: &Triggers,
    reporter: &mut Reporter,
) -> Option<InContainer<'a>> {
    let resolved = cx.resolve(object.checked_under());
    let pods = reporter.pods(&resolved)?;
    let mut containers = resolved.target.containers();
    containers.retain(|each| each.container.role == Role::Main);
    let Some(name) = &triggers.env_container else {
        return containers.first().copied();
    };
    let source = containers.iter().find(|each| each.container.name == *name);
    if source.is_none() && !placeholders::is_in(name) {
        let parent = if object.is_scalable() {
            "spec"
        } else {
            "spec/scaleTargetRef"
        };
        let pointer = field::pointer(&format!("{parent}/envSourceContainerName"));
        let message = format!(
            "{} takes its variables from container {name}, which {} does not have",
            object.meta.id, pods.workload.meta.id
        );
        let names: Vec<_> = containers
            .iter()
            .map(|each| each.container.name.as_str())
            .collect();
        reporter
            .report(
                FieldRef::new(object, pointer, "no such container"),
                message,
                text::suggest(name, &names),
            )
            .subject(name.clone())
            .add_related([pods.template_at("spec/containers", "its containers")]);
    }
    source.copied()
}

fn check_variables<'a>(
    cx: &Context<'a>,
    object: &Arc<Object>,
    trigger: &Trigger,
    source: InContainer<'a>,
    reporter: &mut Reporter,
) {
    for (key, variable) in &trigger.variables {
        let at = FieldRef::new(object, trigger.metadata_at(key), "read by KEDA's operator");
        let Some(name) = variable else {
            let message = format!(
                "{key} in {} holds a value, where KEDA expects the name of a variable",
                object.meta.id
            );
            let help = "set the value in the container's env, and write that variable's name here";
            reporter.report(at, message, help).subject(key.clone());
            continue;
        };
        let is_address = key
            .strip_suffix("FromEnv")
            .is_some_and(|plain| ADDRESS_KEYS.contains(&plain));
        match cx.view.variable(source, name) {
            Ok(None) => report_missing_variable(cx, trigger, key, name, at, source, reporter),
            Ok(Some(found)) => {
                if let Setting::Connection(connection) = found.setting
                    && is_address
                {
                    for host in &connection.hosts {
                        let set_at = FieldRef::new(found.object, found.pointer(), "the address");
                        check_host(cx, host, at.clone(), Some(set_at), reporter);
                    }
                }
            }
            Err(_) if names_variable(source, name) => {}
            Err(source) => reporter.unchecked(format!(
                "{} is not in the container's env, but {source} may set it",
                shown(key, name)
            )),
        }
    }
}

fn shown(key: &str, name: &str) -> String {
    if may_be_a_password(key, name) {
        format!("the variable that {key} names")
    } else {
        name.into()
    }
}

fn names_variable(within: InContainer, name: &str) -> bool {
    let mut variables = within.container.env.iter().flat_map(|env| &env.variables);
    variables.any(|(own, _)| own == name)
}

fn report_missing_variable(
    cx: &Context,
    trigger: &Trigger,
    key: &str,
    name: &Text,
    at: FieldRef,
    source: InContainer,
    reporter: &mut Reporter,
) {
    let container = &source.container.name;
    let others = cx.view.scale_target(at.object.checked_under()).containers();
    let has_it = |other: &InContainer| {
        other.container.role == Role::Main
            && other.container.name != *container
            && names_variable(*other, name)
    };
    let other = others.into_iter().find(has_it);
    // What another container sets is certainly a variable.
    let variable = other.map_or_else(|| shown(key, name), |_| name.to_string());
    let message = format!(
        "a trigger of {} reads {variable} from container {container}, which does not set it",
        at.id()
    );
    let help = match other {
        Some(other) => format!("set envSourceContainerName to {}", other.container.name),
        None => format!("set {variable} on {container}, or use a TriggerAuthentication"),
    };
    // With several variables, the other container may lack the rest.
    let triggers = at
        .object
        .triggers()
        .into_iter()
        .flat_map(|triggers| &triggers.list);
    let is_the_only_variable = triggers.flat_map(|trigger| &trigger.variables).count() == 1;
    let path = if at.object.is_scalable() {
        "spec/envSourceContainerName"
    } else {
        "spec/scaleTargetRef/envSourceContainerName"
    };
    let edit = other.map(|other| Edit::add(field::pointer(path), other.container.name.as_str()));
    let pointer = source.pod.container_at(source.container, "env");
    let finding = reporter
        .report(at, message, help)
        .fix(edit.filter(|_| is_the_only_variable))
        .subject(name.clone())
        .add_related([FieldRef::new(
            source.workload,
            pointer,
            "the source container",
        )]);
    if variable != *name {
        // A subject is written into baselines. Those that are stored already know the finding by the name.
        finding.former = Some(Box::new(finding.identity()));
        finding.subject(format!("{}/{key}", trigger.scaler));
    }
}
