//! One CEL expression of a custom rule, compiled and checked.

use std::sync::{Arc, LazyLock};

use cel::Env;
use regex::{Regex, RegexBuilder};

use super::analysis::{Analysis, analyse};

const MOST_CHARACTERS: usize = 2000;
/// The parser and the evaluator recurse, on threads with small stacks.
const DEEPEST_NESTING: u16 = 32;
pub const MOST_COST: u64 = 1_000_000;
/// When a policy loads, the cost is worked out for lists and maps of this many items.
pub const USUAL_ITEMS: u64 = 64;
const MOST_PATTERN_BYTES: usize = 1 << 20;

/// CEL's standard functions and macros.
pub static STANDARD: LazyLock<Arc<Env>> = LazyLock::new(|| Arc::new(Env::stdlib()));

#[derive(Debug)]
pub struct Expression {
    pub source: String,
    pub(super) tree: cel::IdedExpr,
    pub(super) analysis: Analysis,
    pub(super) patterns: Vec<Regex>,
}

impl Expression {
    /// An error finishes the sentence "the expression ...".
    pub fn compile(source: &str) -> Result<Expression, String> {
        if source.chars().count() > MOST_CHARACTERS {
            return Err(format!(
                "is longer than the limit of {MOST_CHARACTERS} characters"
            ));
        }
        let parser = STANDARD.parser().max_recursion_depth(DEEPEST_NESTING);
        let tree = parser
            .parse(source)
            .map_err(|errors| match errors.errors.first() {
                Some(error) => format!(
                    "is not valid CEL at its line {}, column {}: {}",
                    error.pos.0, error.pos.1, error.msg
                ),
                None => "is not valid CEL".into(),
            })?;
        let analysis = analyse(&tree, USUAL_ITEMS)?;
        if analysis.cost > MOST_COST {
            return Err(format!(
                "may take {} steps, and the limit is {MOST_COST}; nest fewer loops",
                analysis.cost
            ));
        }
        let mut patterns = Vec::new();
        for pattern in &analysis.patterns {
            let compiled = RegexBuilder::new(pattern)
                .size_limit(MOST_PATTERN_BYTES)
                .build();
            patterns.push(compiled.map_err(|error| {
                let error = error.to_string();
                format!(
                    "has the bad pattern {pattern}: {}",
                    error.lines().last().unwrap_or_default()
                )
            })?);
        }
        Ok(Expression {
            source: source.trim().into(),
            tree,
            analysis,
            patterns,
        })
    }

    /// Whether it stays within the limit on cost, if the longest list or map has this many items.
    pub(super) fn is_affordable_with(&self, items: u64) -> bool {
        items <= USUAL_ITEMS
            || analyse(&self.tree, items).is_ok_and(|analysis| analysis.cost <= MOST_COST)
    }
}
