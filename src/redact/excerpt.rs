//! What a report shows of a line: the field that a finding points at, and nothing beside it.
//!
//! A whole Secret can share a line with that field, and a template cannot be parsed to tell. So only what is known to be harmless is kept.

use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use jsonptr::Pointer;
use regex::Regex;

use super::credentials::{HIDDEN, without_credentials};
use super::fields::{is_private, names_a_secret};

/// An entry beside the field that only says what the object is, or how large.
const HARMLESS_ENTRY: &str = r#"["']?(?:apiVersion|kind|name|namespace|type|metricType|cpu|memory|unit)["']?:\s*["']?[[:word:]./-]+["']?"#;

/// The keys, dashes and brackets that lead straight to the field.
static LEAD: LazyLock<Regex> = LazyLock::new(|| {
    let key = r#"["']?[[:word:]./-]+["']?:[\s\[{]*"#;
    Regex::new(&format!(
        r"(?:^[\s\-\[{{]*)?(?:{key}|{HARMLESS_ENTRY},\s*)*$"
    ))
    .expect("the pattern is valid")
});
/// The colon after a key, and its value if that is one word.
static AFTER_A_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(["']?\s*:\s*)(?:(["']?[[:word:]./-]+["']?)(?:$|[,}]|\s+#))?"#)
        .expect("the pattern is valid")
});
/// Brackets, and a template's actions that hold no text of their own.
static PUNCTUATION: LazyLock<Regex> = LazyLock::new(|| {
    let rest = r#"(?:\{\{[[:word:]\s.$|()-]*\}\}|[\s"'\[\]{}])*"#;
    Regex::new(&format!(r"^(?:,\s*{HARMLESS_ENTRY})*{rest}")).expect("the pattern is valid")
});

/// A line, or the part of a long one around a field.
#[derive(Clone, Debug, PartialEq)]
pub struct Excerpt {
    line: String,
    /// The bytes of the field's value, or of its key.
    marked: Range<usize>,
}

struct Field<'a> {
    path: Vec<&'a str>,
    /// Whether the line may be that of another field.
    is_approximate: bool,
    said: &'a str,
}

impl Excerpt {
    pub fn new(line: &str, marked: Range<usize>) -> Excerpt {
        Excerpt {
            line: line.into(),
            marked,
        }
    }

    /// That of the marked part, in characters.
    pub fn width(&self) -> usize {
        self.line[self.marked.clone()].chars().count()
    }

    /// What stands before the marked part, that part, and what follows it. The marked part keeps its column.
    /// Of a private value, only the words are shown that the finding has `said` itself, such as a host or a number.
    pub fn shown(&self, pointer: &Pointer, is_approximate: bool, said: &str) -> [String; 3] {
        let keys: Vec<_> = pointer
            .tokens()
            .map(|token| token.decoded().into_owned())
            .collect();
        let mut field = Field {
            path: keys.iter().map(String::as_str).collect(),
            is_approximate,
            said,
        };
        let before = lead(&self.line[..self.marked.start]);
        let marked = &self.line[self.marked.clone()];
        let after = &self.line[self.marked.end..];
        let Some(found) = AFTER_A_KEY.captures(after).filter(|_| !marked.is_empty()) else {
            return [before, field.entry_or_value(marked), punctuation(after)];
        };
        field.path.push(marked.trim_matches(['"', '\'']));
        let value = found.get(2).map_or("", |value| value.as_str());
        let rest = &after[found[1].len() + value.len()..];
        let after = [&found[1], &field.value(value), &punctuation(rest)].concat();
        [before, without_credentials(marked), after]
    }
}

impl Field<'_> {
    /// A generator's literal and a line of a patch are marked together with their key.
    fn entry_or_value(&self, marked: &str) -> String {
        let key = self.path.last().copied().unwrap_or_default();
        let rest = marked.trim_start_matches(['"', '\'']).strip_prefix(key);
        match rest.and_then(|rest| rest.strip_prefix('=').or(rest.strip_prefix(": "))) {
            Some(value) => marked[..marked.len() - value.len()].to_owned() + &self.value(value),
            None => self.value(marked),
        }
    }

    fn value(&self, written: &str) -> String {
        let value = written.trim_matches(['"', '\'']);
        if value.is_empty() || !(self.is_approximate || is_private(&self.path, value)) {
            return without_credentials(written);
        }
        if self.path.last().is_some_and(|key| names_a_secret(key)) {
            return HIDDEN.into();
        }
        let is_said = |word: &&str| words_in(self.said).any(|own| own.eq_ignore_ascii_case(word));
        if words_in(value).eq([value]) && is_said(&value) {
            return written.into();
        }
        let value = without_credentials(value);
        let said = words_in(&value).filter(is_said).unique();
        HIDDEN.to_owned() + &said.map(|word| word.to_owned() + HIDDEN).join("")
    }
}

fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c))
        .map(|word| word.trim_end_matches('.'))
        .filter(|word| !word.is_empty())
}

fn lead(before: &str) -> String {
    let start = LEAD
        .find(before)
        .map_or(before.len(), |found| found.start());
    let (hidden, kept) = before.split_at(start);
    let words = hidden.trim_start();
    let margin = &hidden[..hidden.len() - words.len()];
    match words.chars().count() {
        0 => before.into(),
        width => format!("{margin}{HIDDEN:width$}{kept}"),
    }
}

/// A comment is left out too, since an old password often stays in one.
fn punctuation(after: &str) -> String {
    let end = PUNCTUATION.find(after).map_or(0, |found| found.end());
    let (kept, rest) = after.split_at(end);
    match rest.trim_end() {
        "" | "," => after.into(),
        comment if comment.starts_with('#') => kept.trim_end().into(),
        more if more.starts_with(',') => format!("{kept}, {HIDDEN}"),
        _ => format!("{kept}{HIDDEN}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_field_is_shown() {
        let variable = "/spec/template/spec/containers/0/env/1/value";
        for (line, pointer, shown) in [
            (
                "  maxReplicas: «12» # hunter2",
                "/spec/maxReplicas",
                "  maxReplicas: 12",
            ),
            ("  limits: {cpu: «1»}", "/limits/cpu", "  limits: {cpu: 1}"),
            (
                "{a: hunter2, b: «1», c: hunter2}",
                "/b",
                "…            b: 1, …",
            ),
            (
                "ref: {kind: Job, name: «a», type: b}",
                "/ref/name",
                "ref: {kind: Job, name: a, type: b}",
            ),
            ("- «name»: app", "/containers/0/resources", "- name: app"),
            (
                "«metadata»: {host: hunter2}",
                "/spec/triggers/0/metadata/x",
                "metadata: {…",
            ),
            ("«max»: {{ .Values.max }}", "/max", "max: {{ .Values.max }}"),
            ("«max»: {{ default \"hunter2\" .x }}", "/max", "max: {{ …"),
            (
                "value: «pg://shop:shop@Orders.db/x»",
                variable,
                "value: …Orders.db…",
            ),
            ("value: «\"20\"»", variable, "value: \"20\""),
            ("value: «21»", variable, "value: …"),
            (
                "- «URL=pg://hunter2@orders.db»",
                "/data/URL",
                "- URL=…orders.db…",
            ),
            (
                "passwordFromEnv: «shop»",
                "/spec/triggers/0/metadata/passwordFromEnv",
                "passwordFromEnv: …",
            ),
            (
                "listLength: «10»",
                "/spec/triggers/0/metadata/listLength",
                "listLength: 10",
            ),
        ] {
            let start = line.find('«').unwrap();
            let end = line.find('»').unwrap() - '«'.len_utf8();
            let excerpt = Excerpt::new(&line.replace(['«', '»'], ""), start..end);
            let said = "shop opens 20 connections to orders.db.";
            let parts = excerpt.shown(Pointer::parse(pointer).unwrap(), false, said);
            assert_eq!(parts.concat(), shown);
        }
    }
}
