//! Finds objects by the pods that they select.

use std::sync::Arc;

use super::{Link, View};
use crate::model::Text;
use crate::model::object::Object;
use crate::model::selector::Labels;

impl<'a> View<'a> {
    /// The objects whose selector matches a pod with `labels`.
    pub fn selecting(&self, namespace: &Text, labels: &Labels) -> Vec<&'a Arc<Object>> {
        let anchors = labels.0.iter().cloned().chain([Default::default()]);
        let candidates = anchors.flat_map(|label| self.objects(&Link::Selecting { namespace: namespace.clone(), label }));
        candidates.filter(|object| object.selector().is_some_and(|selector| selector.matches(labels))).collect()
    }
}
