//! An Event of the core API or of events.k8s.io, which name the same fields differently.

use crate::document::Value;
use crate::model::id::Id;
use crate::text::Text;

#[derive(Clone, Copy)]
pub struct Event<'a>(pub &'a Value);

impl<'a> Event<'a> {
    /// The first of `keys` that it has.
    fn field(self, keys: &[&str]) -> &'a Value {
        let mut values = keys.iter().map(|key| self.0.get(key));
        let first = values.find(|value| !value.is_null());
        first.unwrap_or(self.0.get(keys[0]))
    }

    pub fn object(self) -> &'a Value {
        self.field(&["involvedObject", "regarding"])
    }

    pub fn is_about(self, id: &Id) -> bool {
        let object = self.object();
        object.get("kind").to_text() == id.kind && object.get("name").to_text() == id.name
    }

    pub fn reason(self) -> Text {
        self.0.get("reason").to_text()
    }

    pub fn message(self) -> Text {
        self.field(&["message", "note"]).to_text()
    }

    pub fn count(self) -> &'a Value {
        self.field(&["count", "deprecatedCount"])
    }

    /// The first and the last time. Either may be absent.
    pub fn times(self) -> [&'a Value; 2] {
        [
            self.field(&["firstTimestamp", "deprecatedFirstTimestamp", "eventTime"]),
            self.field(&["lastTimestamp", "deprecatedLastTimestamp"]),
        ]
    }
}
