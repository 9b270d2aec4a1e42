//! Checks a CEL expression against the view's types before it ever runs, and works out what it reads and may cost.
//! The `cel` crate has no type checker, so a misspelt field would otherwise leave a rule unchecked for ever.

use std::collections::BTreeSet;

use cel::IdedExpr;
use cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, MapExpr, SelectExpr, operators,
};

use super::types::{STRING, Type};
use super::view_fields::{VARIABLES, ViewField};
use crate::model::quantity::Quantity;
use crate::text;

const FUNCTIONS: &[&str] = &[
    "size",
    "contains",
    "startsWith",
    "endsWith",
    "matches",
    "quantity",
    "int",
    "uint",
    "double",
    "string",
    "bool",
    "dyn",
    "orValue",
    "hasValue",
    "value",
];

/// A match against a regular expression costs as much as this many comparisons.
const MATCH_COST: u64 = 20;
/// The bytes of a literal that count as one value.
const STRING_UNIT: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct Analysis {
    /// The most values that one evaluation reads, copies or compares.
    pub cost: u64,
    pub reads: BTreeSet<ViewField>,
    /// Those whose absence would not fail the evaluation, as in `has(workload.labels)`.
    pub tests_for: BTreeSet<ViewField>,
    /// The regular expressions that it gives to `matches`.
    pub patterns: Vec<String>,
}

/// `items` is the most that any list or map of the view holds. An error finishes the sentence "the expression ...".
pub fn analyse(expression: &IdedExpr, items: u64) -> Result<Analysis, String> {
    let mut analyser = Analyser {
        items,
        repeats: 1,
        bound: Vec::new(),
        analysis: Analysis::default(),
    };
    let result = analyser.visit(expression)?;
    expect(&result, &Type::Bool, "its result")?;
    Ok(analyser.analysis)
}

struct Analyser<'e> {
    items: u64,
    /// How often the loops around the current node can run it.
    repeats: u64,
    /// The variables of those loops, the innermost last.
    bound: Vec<(&'e str, Type)>,
    analysis: Analysis,
}

impl<'e> Analyser<'e> {
    fn visit(&mut self, node: &'e IdedExpr) -> Result<Type, String> {
        self.charge(1);
        match &node.expr {
            Expr::Literal(literal) => Ok(literal_type(literal)),
            Expr::Ident(name) => self.variable(name),
            Expr::Select(select) => self.select(select),
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(comprehension) => self.comprehension(comprehension),
            Expr::List(list) => {
                let items = self.visit_all(&list.elements)?;
                Ok(self.built(Type::list(items.len() as u64, any_of(items))))
            }
            Expr::Map(map) => self.map(map),
            Expr::Struct(_) | Expr::Unspecified => {
                Err("builds a message, and there are no message types".into())
            }
        }
    }

    fn visit_all(
        &mut self,
        nodes: impl IntoIterator<Item = &'e IdedExpr>,
    ) -> Result<Vec<Type>, String> {
        nodes.into_iter().map(|node| self.visit(node)).collect()
    }

    fn charge(&mut self, cost: u64) {
        self.analysis.cost = self
            .analysis
            .cost
            .saturating_add(cost.saturating_mul(self.repeats));
    }

    fn built(&mut self, value: Type) -> Type {
        self.charge(value.size());
        value
    }

    fn loop_variable(&self, name: &str) -> Option<&Type> {
        let (_, found) = self.bound.iter().rfind(|(own, _)| *own == name)?;
        Some(found)
    }

    fn variable(&mut self, name: &str) -> Result<Type, String> {
        if let Some(found) = self.loop_variable(name) {
            return Ok(found.clone());
        }
        let whole = self.view_variable(name)?;
        self.analysis.reads.extend(ViewField::of_variable(name));
        self.analysis.tests_for.extend(ViewField::of_variable(name));
        Ok(whole)
    }

    fn view_variable(&self, name: &str) -> Result<Type, String> {
        if !VARIABLES.contains(&name) {
            return Err(format!(
                "reads {name}, which is not a variable; {}",
                text::suggest(name, &VARIABLES)
            ));
        }
        let fields =
            ViewField::of_variable(name).map(|field| (field.key(), field.type_with(self.items)));
        Ok(Type::Object(fields.collect()))
    }

    fn select(&mut self, select: &'e SelectExpr) -> Result<Type, String> {
        let parent = match &select.operand.expr {
            Expr::Ident(name) if self.loop_variable(name).is_none() => {
                let field = ViewField::of_variable(name).find(|field| field.key() == select.field);
                self.analysis.reads.extend(field);
                if select.test {
                    self.analysis.tests_for.extend(field);
                }
                self.view_variable(name)?
            }
            _ => self.visit(&select.operand)?,
        };
        let field = field_of(parent, &select.field)?;
        Ok(if select.test { Type::Bool } else { field })
    }

    fn map(&mut self, map: &'e MapExpr) -> Result<Type, String> {
        let mut values = Vec::new();
        for entry in &map.entries {
            if let EntryExpr::MapEntry(entry) = &entry.expr {
                let key = self.visit(&entry.key)?;
                if key.size() > 1 {
                    return Err("builds a map with a key that may be very long".into());
                }
                values.push(self.visit(&entry.value)?);
            }
        }
        Ok(self.built(Type::map(values.len() as u64, any_of(values))))
    }

    /// `all`, `exists`, `map` and the other macros expand to this.
    fn comprehension(&mut self, each: &'e ComprehensionExpr) -> Result<Type, String> {
        let (rounds, item) = match self.visit(&each.iter_range)? {
            Type::List(items, item) => (items, *item),
            Type::Map(entries, _) => (entries, Type::Any(1)),
            Type::Object(fields) => (fields.len() as u64, STRING),
            Type::Any(size) => (size, Type::Any(size)),
            other => return Err(format!("loops over {}", other.words().unwrap_or_default())),
        };
        let start = self.visit(&each.accu_init)?;
        self.bound.push((&each.accu_var, start));
        self.bound.push((&each.iter_var, item));
        let outer_repeats = self.repeats;
        self.repeats = outer_repeats.saturating_mul(rounds.max(1));
        self.visit(&each.loop_cond)?;
        let gathered = match self.visit(&each.loop_step)? {
            Type::List(added, item) => Type::List(added.saturating_mul(rounds), item),
            other => other,
        };
        self.repeats = outer_repeats;
        self.bound.truncate(self.bound.len() - 2);
        self.bound.push((&each.accu_var, gathered));
        let result = self.visit(&each.result);
        self.bound.pop();
        result
    }

    fn call(&mut self, call: &'e CallExpr) -> Result<Type, String> {
        let types = self.visit_all(call.target.as_deref().into_iter().chain(&call.args))?;
        let last_literal = call.args.last().and_then(string_literal);
        Ok(match (call.func_name.as_str(), &types[..]) {
            (
                operators::LOGICAL_AND
                | operators::LOGICAL_OR
                | operators::LOGICAL_NOT
                | operators::NOT_STRICTLY_FALSE,
                _,
            ) => {
                for operand in &types {
                    expect(operand, &Type::Bool, "a condition")?;
                }
                Type::Bool
            }
            (operators::CONDITIONAL, [condition, then, otherwise]) => {
                expect(condition, &Type::Bool, "a condition")?;
                self.built(then.clone().or(otherwise.clone()))
            }
            (
                operators::EQUALS
                | operators::NOT_EQUALS
                | operators::LESS
                | operators::LESS_EQUALS
                | operators::GREATER
                | operators::GREATER_EQUALS,
                [left, right],
            ) => {
                comparable(left, right)?;
                self.charge(left.size().min(right.size()));
                Type::Bool
            }
            (operators::IN, [wanted, among]) => {
                if let Type::List(_, item) = among {
                    comparable(wanted, item)?;
                }
                self.charge(if matches!(among, Type::Map(..)) {
                    wanted.size()
                } else {
                    among.size()
                });
                Type::Bool
            }
            (operators::ADD, [left, right]) => self.built(left.clone().plus(right.clone())),
            (
                operators::SUBSTRACT
                | operators::MULTIPLY
                | operators::DIVIDE
                | operators::MODULO
                | operators::NEGATE,
                _,
            ) => {
                for operand in &types {
                    expect(operand, &Type::Number, "what it calculates with")?;
                }
                Type::Number
            }
            (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT, [parent, _]) => {
                let child = match (parent, last_literal) {
                    (Type::List(_, item) | Type::Map(_, item), _) => Type::clone(item),
                    (_, Some(key)) => field_of(parent.clone(), key)?,
                    (_, None) => Type::Any(parent.size()),
                };
                self.built(child)
            }
            ("contains" | "startsWith" | "endsWith", [whole, _]) => {
                expect(
                    whole,
                    &STRING,
                    &format!("the value before .{}()", call.func_name),
                )?;
                self.charge(whole.size());
                Type::Bool
            }
            ("matches", [whole, _]) => {
                let pattern =
                    last_literal.ok_or("must give matches() its pattern as a string in quotes")?;
                self.analysis.patterns.push(pattern.into());
                self.charge(whole.size().saturating_mul(MATCH_COST));
                Type::Bool
            }
            ("quantity", [written]) => {
                expect(written, &STRING, "the argument of quantity()")?;
                if let Some(Err(error)) = last_literal.map(str::parse::<Quantity>) {
                    return Err(format!("has a quantity that {error}"));
                }
                Type::Number
            }
            ("size" | "int" | "uint" | "double", [_]) => Type::Number,
            ("hasValue" | "bool", [_]) => Type::Bool,
            ("string", [value]) => Type::String(value.size()),
            ("dyn", [value]) => Type::Any(value.size()),
            ("value", [value]) => value.clone(),
            ("orValue", [value, default]) => self.built(value.clone().or(default.clone())),
            (name, _) if FUNCTIONS.contains(&name) => {
                return Err(format!("gives {name}() the wrong number of arguments"));
            }
            (name, _) => {
                return Err(format!(
                    "calls {name}, which is not a function; {}",
                    text::suggest(name, FUNCTIONS)
                ));
            }
        })
    }
}

fn literal_type(literal: &LiteralValue) -> Type {
    match literal {
        LiteralValue::Boolean(_) => Type::Bool,
        LiteralValue::Int(_) | LiteralValue::UInt(_) | LiteralValue::Double(_) => Type::Number,
        LiteralValue::String(text) => Type::String(1 + (text.inner().len() / STRING_UNIT) as u64),
        LiteralValue::Bytes(_) | LiteralValue::Null => Type::Any(1),
    }
}

fn string_literal(node: &IdedExpr) -> Option<&str> {
    match &node.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

fn any_of(types: Vec<Type>) -> Type {
    types.into_iter().reduce(Type::or).unwrap_or(Type::Any(1))
}

fn field_of(parent: Type, key: &str) -> Result<Type, String> {
    match parent {
        Type::Object(fields) => {
            let keys: Vec<_> = fields.iter().map(|(own, _)| *own).collect();
            match fields.into_iter().find(|(own, _)| *own == key) {
                Some((_, field)) => Ok(field),
                None => Err(format!(
                    "reads {key}, which is not a field there; {}",
                    text::suggest(key, &keys)
                )),
            }
        }
        Type::Map(_, value) => Ok(*value),
        Type::Any(_) => Ok(parent),
        other => Err(format!(
            "reads the field {key} of {}",
            other.words().unwrap_or_default()
        )),
    }
}

fn expect(found: &Type, wanted: &Type, what: &str) -> Result<(), String> {
    match (found.words(), wanted.words()) {
        (Some(found), Some(wanted)) if found != wanted => {
            Err(format!("has {found} as {what}, which must be {wanted}"))
        }
        _ => Ok(()),
    }
}

fn comparable(left: &Type, right: &Type) -> Result<(), String> {
    match (left.words(), right.words()) {
        (Some(left), Some(right)) if left != right => Err(format!("compares {left} with {right}")),
        _ => Ok(()),
    }
}
