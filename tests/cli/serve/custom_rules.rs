//! Custom rules deny only what is new or worse.

use serde_json::json;

use super::{Webhook, api, api_hpa, exempt, update};
use crate::support::objects::{Vary, scaled_object};
use crate::support::review::create;

const POLICY: &str = "
customRules:
  - {id: ceiling, severity: error, message: too many, require: autoscaler.maxReplicas <= 20}
  - {id: triggers, severity: error, message: not allowed, require: \"autoscaler.triggers.all(t, t.type == 'cpu')\"}
  - {id: web, severity: error, message: too few, when: \"'web' in workload.labels\", require: autoscaler.minReplicas >= 3}
overrides:
  - {match: {objectSelector: {matchLabels: {tier: batch}}}, mode: warn}
";

#[test]
fn an_old_finding_may_stay_or_shrink_but_not_grow() {
    let webhook = Webhook::start(&[api()], POLICY, &[]);
    let up_to = |max: u32| api_hpa().with("/spec/maxReplicas", max);
    assert!(webhook.ask(&create(&up_to(20))).allowed());
    assert!(webhook.ask(&create(&up_to(21))).denies("ceiling"));
    assert!(
        webhook
            .ask(&create(&exempt(&up_to(21), "ceiling")))
            .allowed()
    );
    assert!(
        webhook
            .ask(&create(&up_to(21).with("/metadata/labels/tier", "batch")))
            .only_warns("ceiling")
    );
    assert!(
        webhook
            .ask(&update(&up_to(30), &up_to(30).with("/spec/minReplicas", 4)))
            .only_warns("ceiling")
    );
    assert!(
        webhook
            .ask(&update(&up_to(30), &up_to(25)))
            .only_warns("ceiling")
    );
    assert!(
        webhook
            .ask(&update(&up_to(30), &up_to(31)))
            .denies("ceiling")
    );

    let cron = json!({"type": "cron", "metadata": {"timezone": "UTC", "start": "0 6 * * *", "end": "0 9 * * *", "desiredReplicas": "3"}});
    let one = scaled_object("shop", "api").with("/spec/triggers/-", cron.clone());
    assert!(
        webhook
            .ask(&update(&one, &one.with("/spec/maxReplicaCount", 7)))
            .only_warns("triggers")
    );
    assert!(
        webhook
            .ask(&update(&one, &one.with("/spec/triggers/-", cron)))
            .denies("triggers")
    );
}

#[test]
fn a_label_that_brings_a_workload_under_a_rule_is_denied() {
    let webhook = Webhook::start(&[api(), api_hpa()], POLICY, &[]);
    let web = api().with("/metadata/labels/web", "yes");
    assert!(webhook.ask(&update(&api(), &web)).denies("web"));
    assert!(
        webhook
            .ask(&update(&web, &web.with("/metadata/labels/version", "2")))
            .only_warns("web")
    );
}
