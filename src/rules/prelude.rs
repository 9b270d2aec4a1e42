//! What nearly every rule file imports.

pub use super::context::{Context, Pods, ResolvedTarget};
pub use super::finding::{Basis, Downgrade, FieldRef, Severity, autoscaler_at};
pub use super::params::{AnyParam, Param};
pub use super::reporter::Reporter;
pub use super::rule::{About, AtAdmission, Check, DEFAULTS, Rule};
pub use crate::model::autoscaler::Autoscaler;
pub use crate::model::edit::Edit;
pub use crate::model::object::Typed;
pub use crate::model::unknown::Fact;
pub use crate::model::{field, kinds};
pub(crate) use crate::text::{self, Text};
