//! A trigger's type is none of KEDA's, or its scaler ignores a key that was meant to tune it.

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
    summary: "A trigger's type, or the key of its threshold, is none that KEDA knows",
    page: r#"
KEDA stores a trigger of any type, and then fails to make a scaler for it. This rule knows every
type of KEDA 2.20, and names the nearest. A later KEDA may have more, so make this an error only
while you run none.

A scaler also ignores the keys that it does not know. The rule reports one that seems meant as the
threshold or the activation value, where the right key is absent and its default applies:
`lagTreshold` on a Kafka trigger, or `queueLength` in place of Service Bus's `messageCount`. It
does not fire for any other unknown key, or for the keys of an `external` scaler.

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
            let at = FieldRef::new(object, trigger.metadata_at(written), "ignored");
            let message = format!(
                "the {} trigger of {} has no key {written}, so the default of {right} applies",
                trigger.scaler, object.meta.id
            );
            reporter
                .report(at, message, format!("rename {written} to {right}"))
                .subject(format!("{}/{written}", trigger.scaler))
                .fix([Edit::rename(trigger.metadata_at(written), right)]);
        }
    }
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
