//! Manifests in which a script or a tool has yet to fill in values, such as `maxReplicas: ${MAX}`.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::value::{Data, Value};
use super::yaml::SyntaxError;
use super::{openshift_template, scalar, yaml};

/// As the shell, Kustomize, template languages and `sed` scripts write one.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let forms = r"\$\{\{?[^{}]*\}?\}|\$\([\w.]+\)|\$[A-Za-z_]\w*|\{\{.*?\}\}|__\w+__|<[\w-]+>";
    Regex::new(forms).expect("the pattern is valid")
});
static WITH_DEFAULT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{\w+:?[=-]([^{}]*)\}").expect("the pattern is valid"));
static IN_BRACES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([^{}\n]*)\}").expect("the pattern is valid"));
static MASKED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\(([^()\n]*)\)").expect("the pattern is valid"));

pub fn is_in(text: &str) -> bool {
    PLACEHOLDER.is_match(text)
}

/// The parts of `text` that stay as they are written.
pub fn literal_parts(text: &str) -> impl Iterator<Item = &str> {
    PLACEHOLDER.split(text).filter(|part| !part.is_empty())
}

/// Whether `name` may be what `written` becomes, with a prefix or a suffix or neither.
pub fn may_become(written: &str, name: &str) -> bool {
    literal_parts(written).all(|part| name.contains(part))
}

/// Parses a document, and gives each placeholder that has a default that default.
pub fn parse(text: &str) -> Result<Vec<Value>, SyntaxError> {
    let mut roots = match yaml::parse(text) {
        Ok(roots) => roots,
        Err(error) => parse_masked(text).ok_or(error)?,
    };
    for root in &mut roots {
        openshift_template::open(root);
        if text.contains("${") {
            root.edit_texts(&mut |value| take_defaults(value, text));
        }
    }
    Ok(roots)
}

/// `{cpu: ${CPU}}` is no YAML until it is filled in. `{cpu: $(CPU)}` is, and has the same length, so positions stay true.
fn parse_masked(text: &str) -> Option<Vec<Value>> {
    let mut roots = yaml::parse(&IN_BRACES.replace_all(text, "$$($1)")).ok()?;
    for root in &mut roots {
        root.edit_texts(&mut |value| {
            let unmasked = MASKED.replace_all(&value.to_text(), "$${$1}").into_owned();
            value.data = Data::Text(unmasked.into());
        });
    }
    Some(roots)
}

fn take_defaults(value: &mut Value, source: &str) {
    let written = value.to_text();
    if !WITH_DEFAULT.is_match(&written) {
        return;
    }
    let filled = WITH_DEFAULT.replace_all(&written, |found: &Captures| found[1].to_owned());
    let is_quoted = source
        .get(value.span.start as usize..)
        .is_some_and(|rest| rest.starts_with(['"', '\'']));
    value.data = if is_quoted {
        Data::Text(filled.into())
    } else {
        scalar::resolve(&filled)
    };
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_default_is_typed_as_if_it_were_written_there() {
        let cases = [
            ("a: ${N:=2}", "the number 2"),
            ("a: ${N:-2}", "the number 2"),
            ("a: '${N:=2}'", "the string \"2\""),
            ("{a: ${N:=2}}", "the number 2"),
            ("{a: ${N}}", "the string \"${N}\""),
            ("a: ${APP:=api}-${N}", "the string \"api-${N}\""),
        ];
        for (text, meaning) in cases {
            let roots = super::parse(text).unwrap();
            assert_eq!(roots[0].get("a").to_string(), meaning, "{text}");
        }
    }
}
