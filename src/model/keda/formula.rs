//! Finds the mistakes in a `scalingModifiers.formula` that show without compiling it. KEDA's language for it is Expr.

use std::sync::LazyLock;

use regex::Regex;

#[rustfmt::skip]
const KEYWORDS: [&str; 14] = [
    "and", "contains", "else", "endsWith", "false", "if", "in", "let", "matches", "nil", "not", "or", "startsWith", "true",
];

/// A name, with what stands before and after it. A number starts with a digit, and matches too.
static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(let\s+|[.#$])?(\w+)(\s*\()?").expect("the pattern is valid"));

/// Strings, comments and maps hold text that is no code, and only Expr's own parser can tell which.
fn is_plain(formula: &str) -> bool {
    !formula.contains(['"', '\'', '`', '{']) && !formula.contains("//") && !formula.contains("/*")
}

/// The first variable that is none of `triggers`.
pub fn unknown_name<'a>(formula: &'a str, triggers: &[&str]) -> Option<&'a str> {
    if !is_plain(formula) {
        return None;
    }
    let mut declared = Vec::new();
    for found in WORD.captures_iter(formula) {
        let name = found.get(2)?.as_str();
        let before = found.get(1).map(|before| before.as_str());
        if before.is_some_and(|before| before.starts_with("let")) {
            declared.push(name);
        }
        let is_variable = before.is_none()
            && found.get(3).is_none()
            && !name.starts_with(|c: char| c.is_ascii_digit())
            && !KEYWORDS.contains(&name);
        if is_variable && !triggers.contains(&name) && !declared.contains(&name) {
            return Some(name);
        }
    }
    None
}

pub fn has_unpaired_brackets(formula: &str) -> bool {
    let differ = |open, close| formula.matches(open).count() != formula.matches(close).count();
    is_plain(formula) && (differ('(', ')') || differ('[', ']'))
}
