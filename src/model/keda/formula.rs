//! Finds the mistakes in a `scalingModifiers.formula` that show without compiling it. KEDA's language for it is Expr.

use std::sync::LazyLock;

use regex::Regex;

#[rustfmt::skip]
const KEYWORDS: [&str; 14] = [
    "and", "contains", "else", "endsWith", "false", "if", "in", "let", "matches", "nil", "not", "or", "startsWith", "true",
];

/// Those of Expr 1.17.
#[rustfmt::skip]
const FUNCTIONS: &[&str] = &[
    "abs", "all", "any", "bitand", "bitnand", "bitnot", "bitor", "bitshl", "bitshr", "bitushr", "bitxor", "ceil", "concat", "count", "date",
    "duration", "filter", "find", "findIndex", "findLast", "findLastIndex", "first", "flatten", "float", "floor", "fromBase64", "fromJSON",
    "fromPairs", "get", "groupBy", "hasPrefix", "hasSuffix", "indexOf", "int", "join", "keys", "last", "lastIndexOf", "len", "lower", "map",
    "max", "mean", "median", "min", "none", "now", "one", "reduce", "repeat", "replace", "reverse", "round", "sort", "sortBy", "split",
    "splitAfter", "string", "sum", "take", "timezone", "toBase64", "toJSON", "toPairs", "trim", "trimPrefix", "trimSuffix", "type", "uniq",
    "upper", "values",
];

/// An operator with no operand after it, or none before it.
static DANGLING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[-+*/%^<>=&|?]\s*($|[),])|(^|[-+/%^(,])\s*[*/%^]").expect("the pattern is valid")
});
static COMPARISON: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[<>]|[=!]=|&&|\|\||\b(and|or)\b").expect("the pattern is valid"));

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

/// The first mistake of form, with advice.
pub fn mistake(formula: &str) -> Option<(String, &'static str)> {
    let last_line = formula.lines().last().unwrap_or_default();
    if last_line.contains("//")
        && !formula.contains(['"', '\'', '`'])
        && !formula.starts_with("float(")
        && !formula.ends_with('\n')
    {
        return Some((
            "ends in a comment, which swallows the closing bracket that KEDA adds".into(),
            "remove the comment",
        ));
    }
    if !is_plain(formula) {
        return None;
    }
    let count = |text: &str| formula.matches(text).count();
    if count("(") != count(")") || count("[") != count("]") {
        return Some(("has an unmatched bracket".into(), "add or remove a bracket"));
    }
    if DANGLING.is_match(formula) {
        return Some((
            "has an operator with nothing on one side".into(),
            "complete it, or remove the operator",
        ));
    }
    let without_other_operators = formula.replace("??", "").replace("?.", "");
    if without_other_operators.matches('?').count() > count(":") {
        return Some(("has a ? with no :".into(), "write it as CONDITION ? A : B"));
    }
    let calls = WORD
        .captures_iter(formula)
        .filter(|found| found.get(1).is_none() && found.get(3).is_some());
    let mut called = calls.filter_map(|found| Some(found.get(2)?.as_str()));
    if let Some(name) = called.find(|name| !FUNCTIONS.contains(name) && !KEYWORDS.contains(name)) {
        return Some((
            format!("calls {name}, which KEDA's formulas do not have"),
            "use one such as max, min, mean or ceil",
        ));
    }
    let chooses = formula.contains(['?', ';']) || formula.replace("||", "").contains('|');
    if !chooses && COMPARISON.is_match(&outside_brackets(formula)) {
        return Some((
            "gives true or false, and not a number".into(),
            "write it as CONDITION ? A : B",
        ));
    }
    None
}

fn outside_brackets(formula: &str) -> String {
    let mut depth = 0;
    let is_outside = |c: &char| {
        depth += i32::from("([".contains(*c)) - i32::from(")]".contains(*c));
        depth == 0
    };
    formula.chars().filter(is_outside).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_expr_refuses_is_a_mistake() {
        #[rustfmt::skip]
        let sound = [
            "a + b", "-a * -b", "a ** 2", "a > 5 ? a + b : 1", "a ?? b", "(a ?? 0) > 1 ? a : b", "max(a, b)", "let x = a > 1; x ? 1 : 2",
            "count([a, b], # > 1)", "count([a, b], {# > 1})", "a +\n  b\n", "not (a > b) ? 1 : 0", "[a, b] | max()", "a // one\n + b", "a ?: b",
        ];
        for formula in sound {
            assert_eq!(mistake(formula), None, "{formula}");
        }
        let broken = [
            ("(a + b", "bracket"),
            ("a +", "operator"),
            ("max(a *, b)", "operator"),
            ("/ a", "operator"),
            ("a + * b", "operator"),
            ("a > 1 ? a", "no :"),
            ("avg(a, b)", "calls avg"),
            ("a > b", "true or false"),
            ("a == 1 || b == 1", "true or false"),
            ("a + b // sum", "comment"),
        ];
        for (formula, said) in broken {
            assert!(
                mistake(formula).is_some_and(|(problem, _)| problem.contains(said)),
                "{formula}"
            );
        }
    }
}
