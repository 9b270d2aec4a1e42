//! How far an autoscaler is from meeting a requirement, so that admission and baselines can tell when it gets worse.

use cel::common::ast::{ComprehensionExpr, Expr, operators};
use cel::{Context, IdedExpr, Value};

/// Shortfalls are in thousandths. A condition that is just false counts as one whole.
const WHOLE: i128 = 1000;

/// 0 unless `requirement` is false. A comparison of numbers falls short by their difference, and `&&` and `all` by the sum of their parts.
pub fn shortfall(requirement: &IdedExpr, context: &Context) -> i128 {
    if context.resolve(requirement) != Ok(Value::Bool(false)) {
        return 0;
    }
    let measured = match &requirement.expr {
        Expr::Call(call) => match (call.func_name.as_str(), &call.args[..]) {
            (operators::LOGICAL_AND, parts) => {
                Some(sum(parts.iter().map(|part| shortfall(part, context))))
            }
            // In `m.type != "Resource" || m.resource.target.averageUtilization <= 80`, only the last part can fall short by more or less.
            (operators::LOGICAL_OR, [.., last]) => Some(shortfall(last, context)),
            (
                operators::LESS
                | operators::LESS_EQUALS
                | operators::GREATER
                | operators::GREATER_EQUALS,
                [left, right],
            ) => difference(left, right, context),
            _ => None,
        },
        Expr::Comprehension(each) => of_all(each, context),
        _ => None,
    };
    measured.unwrap_or(WHOLE).max(1)
}

fn sum(parts: impl Iterator<Item = i128>) -> i128 {
    parts.fold(0, i128::saturating_add)
}

fn difference(left: &IdedExpr, right: &IdedExpr, context: &Context) -> Option<i128> {
    let number = |side| match context.resolve(side).ok()? {
        Value::Int(number) => Some(number as f64),
        Value::UInt(number) => Some(number as f64),
        Value::Float(number) => Some(number),
        _ => None,
    };
    let thousandths = (number(left)? - number(right)?).abs() * WHOLE as f64;
    // A baseline file holds no larger number.
    Some(i128::from(thousandths.round() as i64))
}

/// `None` unless it is `all` over a list, which expands to the step `RESULT && CONDITION`.
fn of_all(each: &ComprehensionExpr, context: &Context) -> Option<i128> {
    let Expr::Call(step) = &each.loop_step.expr else {
        return None;
    };
    let (operators::LOGICAL_AND, [_, condition]) = (step.func_name.as_str(), &step.args[..]) else {
        return None;
    };
    let Ok(Value::List(items)) = context.resolve(&each.iter_range) else {
        return None;
    };
    Some(sum(items.iter().map(|item| {
        let mut scope = context.new_inner_scope();
        scope.add_variable_from_value(each.iter_var.as_str(), item.clone());
        shortfall(condition, &scope)
    })))
}
