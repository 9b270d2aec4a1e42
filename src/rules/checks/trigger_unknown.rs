//! A trigger's type is none of KEDA's, or its scaler ignores one of its keys.

use std::sync::Arc;

use crate::document::placeholders;
use crate::model::keda::scalers::{self, KEDA_VERSION};
use crate::model::keda::trigger::Trigger;
use crate::model::object::Object;
use crate::redact;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("trigger-unknown"),
    severity: Severity::Warning,
    summary: "A trigger's type is none that KEDA knows, or its scaler ignores a key",
    page: r#"
KEDA stores a trigger of any type, and then fails to make a scaler for it. This rule knows every
type of KEDA 2.20, and names the nearest. A later KEDA may have more, so make this an error only
while you run none.

A scaler also ignores the keys that it does not know. The rule reports each, with the key that
was probably meant: `lagTreshold` on a Kafka trigger, `queueLength` in place of Service Bus's
`messageCount`, or a `password` that only a TriggerAuthentication can give. A key that resembles
none of the scaler's is only ever a warning. It does not fire for the keys of an `external` scaler,
or for `metricName`, which does no harm.

Bad:
```yaml
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  triggers:
    - {type: rabitmq, metadata: {host: "amqp://broker.shop", queueName: orders}}
```

Good:
```yaml
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  triggers:
    - {type: rabbitmq, metadata: {host: "amqp://broker.shop", queueName: orders}}
```
"#,
    checks: &[Check::Object(check)],
    ..DEFAULTS
};

fn check(_: &Context, object: &Arc<Object>, reporter: &mut Reporter) {
    for trigger in object.triggers().iter().flat_map(|triggers| &triggers.list) {
        check_type(object, trigger, reporter);
        for (written, right) in &trigger.ignored_keys {
            // `keda-invalid` reports the key that is missing in its place, with the same advice.
            let keys = [written.trim_end_matches("FromEnv"), right];
            let mut faults = object.spec_errors();
            if !faults.any(|fault| keys.iter().any(|key| fault.at == trigger.metadata_at(key))) {
                report_key(object, trigger, written, right, reporter);
            }
        }
    }
}

fn report_key(
    object: &Arc<Object>,
    trigger: &Trigger,
    written: &str,
    right: &str,
    reporter: &mut Reporter,
) {
    let (name, id) = (&trigger.scaler, &object.meta.id);
    let at = FieldRef::new(object, trigger.metadata_at(written), "ignored");
    let subject = format!("{name}/{written}");
    if !right.is_empty() {
        let message = format!(
            "KEDA ignores {written} in the {name} trigger of {id}, which leaves {right} unset"
        );
        reporter
            .report(at, message, format!("rename {written} to {right}"))
            .subject(subject)
            .fix([Edit::rename(trigger.metadata_at(written), right)]);
        return;
    }
    let plain = written.trim_end_matches("FromEnv");
    let help = match scalers::described(name) {
        Some(scaler) if scaler.reads_from_metadata(plain) => format!("write {plain} itself"),
        Some(scaler) if scaler.reads_from_env(plain) => {
            format!("use {plain}FromEnv, or a TriggerAuthentication")
        }
        Some(scaler) if scaler.is_secret(plain) => {
            format!("give {plain} through a TriggerAuthentication")
        }
        _ => "delete it, unless your KEDA is of another release".into(),
    };
    let message = format!(
        "{written} is ignored in the {name} trigger of {id}: KEDA {KEDA_VERSION} reads no such key there"
    );
    reporter
        .report(at, message, help)
        .subject(subject)
        .downgrade(Downgrade::Uncertain);
}

fn check_type(object: &Arc<Object>, trigger: &Trigger, reporter: &mut Reporter) {
    let written = &trigger.scaler;
    if written.is_empty() || scalers::is_known(written) {
        return;
    }
    if placeholders::is_in(written) {
        return reporter.unchecked("a trigger's type is a placeholder");
    }
    let at = FieldRef::new(object, trigger.at("type"), "no such scaler");
    let message = format!(
        "{} has a trigger of type {}, which KEDA {KEDA_VERSION} does not have",
        object.meta.id,
        redact::quoted(written)
    );
    // Users often leave out the vendor, as in `sqs` or `servicebus`.
    let longer = scalers::names().find(|name| name.split('-').any(|word| word == written));
    let help = match longer.or(text::nearest(written, scalers::names())) {
        Some(nearest) => format!("did you mean \"{nearest}\"?"),
        None => "use one of the types that https://keda.sh/docs/latest/scalers/ lists".into(),
    };
    reporter.report(at, message, help).subject(written.clone());
}
