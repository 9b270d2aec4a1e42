//! Every exemption, with its rules, its reason and its expiry.

use std::io::{self, Write};

use jiff::Timestamp;
use serde::Serialize;

use super::summary::Clock;
use super::table;
use crate::index::{Index, View};
use crate::model::declarations::Ignore;
use crate::model::kinds;
use crate::model::object::Object;
use crate::model::reference::Reference;
use crate::rules::checks::budget_exceeded;
use crate::text::Text;

#[derive(Serialize)]
pub struct Exemption {
    object: Reference,
    /// The root or the group that deploys it. `None` for plain files and a live cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster: Option<Text>,
    rules: Vec<Text>,
    reason: Text,
    until: Option<Timestamp>,
    state: State,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Active,
    Lapsed,
    /// It lasts longer than the policy allows, or is on a Namespace.
    Void,
}

impl Exemption {
    /// Those that end first come first.
    pub fn order(&self) -> (Timestamp, Reference) {
        (self.until.unwrap_or(Timestamp::MAX), self.object.clone())
    }
}

/// The copies that controllers make are left out.
pub fn all(index: &Index, cluster: Option<&Text>, clock: Clock) -> Vec<Exemption> {
    let mut all = Vec::new();
    for object in index.objects() {
        let Some(ignore) = object.meta.declared.ignore.as_deref() else {
            continue;
        };
        let owner = object
            .meta
            .owner
            .as_ref()
            .and_then(|owner| index.get(owner));
        if owner.is_some_and(|owner| owner.meta.declared.ignore.as_deref() == Some(ignore)) {
            continue;
        }
        all.push(Exemption {
            object: Reference::to(object),
            cluster: cluster.cloned(),
            rules: ignore.rules.clone(),
            reason: ignore.reason.clone(),
            until: ignore.until,
            state: state_of(&View::of(index), object, ignore, clock),
        });
    }
    all
}

/// Whether all that it waives is a limit on a DownstreamBudget or a Namespace.
fn is_from_shared_limits(view: &View, object: &Object, ignore: &Ignore) -> bool {
    let target = view.scale_target(object.checked_under());
    let has_own_limit = target
        .annotated_objects()
        .any(|each| each.meta.declared.max_replicas.is_some());
    !has_own_limit
        && ignore
            .rules
            .iter()
            .all(|rule| *rule == budget_exceeded::RULE.id)
}

fn state_of(view: &View, object: &Object, ignore: &Ignore, clock: Clock) -> State {
    let longest = if is_from_shared_limits(view, object, ignore) {
        clock.longest_exemptions.from_shared_limits
    } else {
        clock.longest_exemptions.from_anything
    };
    if ignore.has_lapsed(clock.now) {
        State::Lapsed
    } else if kinds::NAMESPACE.is(&object.meta.id) || ignore.lasts_longer_than(longest, clock.now) {
        State::Void
    } else {
        State::Active
    }
}

pub fn write(all: &[Exemption], out: &mut dyn Write) -> io::Result<()> {
    if all.is_empty() {
        return writeln!(out, "There are no exemptions.");
    }
    table::write(&rows(all), out)
}

/// The first row is the heading.
pub fn rows(all: &[Exemption]) -> Vec<Vec<String>> {
    let mut rows = vec![
        ["OBJECT", "RULES", "UNTIL", "STATE", "REASON"]
            .map(String::from)
            .to_vec(),
    ];
    for exemption in all {
        let until = exemption
            .until
            .map(|until| until.strftime("%Y-%m-%d %H:%M UTC").to_string());
        let state = match exemption.state {
            State::Active => "active",
            State::Lapsed => "lapsed",
            State::Void => "void",
        };
        let place = exemption.cluster.as_ref().map(|name| format!(" in {name}"));
        rows.push(vec![
            exemption.object.to_string() + &place.unwrap_or_default(),
            exemption.rules.join(","),
            until.unwrap_or("never".into()),
            state.into(),
            exemption.reason.to_string(),
        ]);
    }
    rows
}
