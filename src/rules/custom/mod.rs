//! The rules that a policy defines in CEL.

mod analysis;
mod evaluation;
mod expression;
mod rule;
mod set;
mod shortfall;
mod types;
mod view;
mod view_fields;

pub use expression::Expression;
pub use rule::CustomRule;
pub use set::CustomRules;
pub use view::{AutoscalerView, VIEW_VERSION};
pub use view_fields::ViewField;
