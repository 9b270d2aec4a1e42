//! What the HPA controller or KEDA says in a status when it cannot scale, and what that usually means.

use super::Seconds;
use crate::document::Value;
use crate::redact;
use crate::text::{self, Text};

/// A metrics server may quote a whole reply.
const LONGEST_MESSAGE: usize = 600;

/// Words in a message, and their likely cause. The first that matches counts.
#[rustfmt::skip]
const CAUSES: &[(&[&str], &str)] = &[
    (&["missing request for"], "a container lacks the request that the metric is divided by"),
    (&["cannot list resource", "cannot get resource"], "the controller may not read that API: bind its service account to a role that allows it"),
    (&["x509", "certificate"], "a certificate is not trusted, or has expired"),
    (&["forbidden", "unauthorized", "accessdenied", "access denied", "authentication failed"], "the credentials were refused, or lack a permission"),
    (&["no known available metric versions", "no custom metrics api"], "nothing serves that metrics API: install an adapter"),
    (&["currently unable to handle the request"], "the server behind the metrics API is down, or the API server cannot reach it: see `kubectl get apiservices`"),
    (&["no such host"], "a host name does not resolve: give a Service with its namespace"),
    (&["connection refused", "refused the connection", "timeout", "deadline exceeded"], "the metric's source cannot be reached: check its address and any NetworkPolicy"),
    (&["could not find the metric", "could not find the requested resource", "scaledobject name is not specified"], "the metrics server does not know that metric: check its name, and that the server is the right one"),
    (&["no metrics returned", "did not receive metrics", "empty result"], "the metric has no series for these pods or this selector"),
    (&["error parsing", "missing required parameter"], "KEDA cannot read a trigger's metadata or its TriggerAuthentication"),
    (&["controlled by multiple hpas"], "another HPA selects the same pods"),
    (&["current scale"], "the target does not exist, or has no scale subresource"),
    (&["internal error", "an error on the server"], "the metrics server fails on its query: its log says why"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    /// Such as `ScalingActive is False`.
    pub condition: Text,
    pub reason: Text,
    pub message: String,
    /// KEDA's conditions have no time, so for those this is when the object was created.
    pub since: Option<Seconds>,
}

impl Failure {
    /// The first fault in the status of an HPA or a ScaledObject. A workload at 0 or a pause is none.
    pub fn read(root: &Value) -> Option<Failure> {
        let conditions = root.at(&["status", "conditions"]).items();
        let is = |condition: &Value, status| {
            condition
                .get("status")
                .to_text()
                .eq_ignore_ascii_case(status)
        };
        let (condition, state) = conditions.iter().find_map(|condition| {
            let state = match condition.get("type").as_str()? {
                "AbleToScale" | "ScalingActive" | "Ready" => "False",
                "Fallback" => "True",
                _ => return None,
            };
            let reason = condition.get("reason").to_text();
            let is_meant = reason == "ScalingDisabled" || reason.contains("Paused");
            (is(condition, state) && !is_meant).then_some((condition, state))
        })?;
        let since = condition
            .get("lastTransitionTime")
            .present()
            .unwrap_or(root.at(&["metadata", "creationTimestamp"]));
        Some(Failure {
            condition: format!("{} is {state}", condition.get("type").to_text()).into(),
            reason: condition.get("reason").to_text(),
            message: quoted(&condition.get("message").to_text()),
            since: since.to_text().parse().ok().map(jiff::Timestamp::as_second),
        })
    }
}

/// A controller's message, as a report may show it.
pub fn quoted(message: &str) -> String {
    text::clip(&redact::without_credentials(message), LONGEST_MESSAGE).into()
}

pub fn likely_cause(message: &str) -> Option<&'static str> {
    let message = message.to_lowercase();
    let mut causes = CAUSES.iter();
    let (_, cause) = causes.find(|(words, _)| words.iter().any(|word| message.contains(word)))?;
    Some(cause)
}
