//! Finds the places in a text that declare an autoscaler.

use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::mentions::last_word;
use super::nesting;
use crate::document::stream::newlines;
use crate::model::kinds;
use crate::repository::render::helm::switches::kind_of;
use crate::text::Text;

#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub kind: Text,
    /// Those of the key `kind` and its value.
    pub bytes: Range<usize>,
    /// Counted from 1.
    pub line: u32,
}

static KIND: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = kinds::autoscalers().map(|kind| kind.name).join("|");
    let pattern = format!(r#"kind["']?[ \t]*[:=][ \t]*["']?({kinds})(?-u:\b)["']?"#);
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Terraform and Jsonnet's libraries declare an autoscaler without naming its kind.
static WITHOUT_KIND: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"resource\s+"kubernetes_horizontal_pod_autoscaler|(horizontalPodAutoscaler|scaledObject|scaledJob)\.new\("#;
    Regex::new(pattern).expect("the pattern is valid")
});

pub fn find(text: &str) -> Vec<Definition> {
    let mut found = Vec::new();
    for key_and_value in KIND.find_iter(text) {
        let bytes = key_and_value.range();
        let before = &text[..bytes.start];
        let key_start = before.strip_suffix(['"', '\'']).unwrap_or(before).len();
        let is_whole_key = !before.ends_with(|c: char| c.is_alphanumeric() || c == '_' || c == '.');
        if is_whole_key && nesting::declares_an_object(text, key_start) {
            let written = key_and_value.as_str().trim_end_matches(['"', '\'']);
            found.push((bytes, Text::from(last_word(written))));
        }
    }
    for call in WITHOUT_KIND.find_iter(text) {
        found.push((call.range(), kind_of(call.as_str()).into()));
    }
    found.sort_by_key(|(bytes, _)| bytes.start);

    let mut line = 1;
    let mut counted_to = 0;
    let mut definitions = Vec::new();
    for (bytes, kind) in found {
        line += newlines(&text[counted_to..bytes.start]);
        counted_to = bytes.start;
        definitions.push(Definition { kind, bytes, line });
    }
    definitions
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_declaration_is_found_in_any_language_and_a_reference_in_none() {
        let cases: &[(&str, &[u32])] = &[
            ("apiVersion: x\rkind: HPA\r", &[1]),
            ("apiVersion: x\r\nkind: HPA\r\n", &[2]),
            ("{{- if .Values.on }}\nkind: \"ScaledObject\"\n", &[2]),
            (
                "items:\n- apiVersion: x\n  kind: HPA\n  metadata: {}\n",
                &[3],
            ),
            (
                "items:\n- metadata: {}\n  kind: HPA\n- kind: ScaledJob\n  spec: {}\n",
                &[3, 4],
            ),
            (r#"{"metadata":{"name":"a"},"kind":"HPA"}"#, &[1]),
            ("{\n  \"kind\": \"HPA\",\n  \"spec\": {}\n}", &[2]),
            (
                "new(n):: {\n  kind: 'HPA',\n  metadata+: {name: n},\n}",
                &[2],
            ),
            ("#A: {\n\tkind:  \"HPA\"\n\tmetadata: m\n}", &[2]),
            (
                "manifest = {\n  kind = \"HTTPScaledObject\"\n  spec = {}\n}",
                &[2],
            ),
            (
                "resource \"kubernetes_horizontal_pod_autoscaler_v2\" \"a\" {}",
                &[1],
            ),
            ("a: 1,\nb: keda.scaledObject.new('b')", &[2]),
            ("# kind: HPA\n# metadata: {}\n", &[]),
            ("kind: HPAList\n", &[]),
            (
                "spec:\n  autoscalerRef:\n    kind: HPA\n    name: a\nmetadata: {}\n",
                &[],
            ),
            ("metadata: {}\nspec: {ref: {kind: HPA, name: a}}\n", &[]),
            (
                "ignoreDifferences:\n- kind: HPA\n- kind: X\n  spec: {}\n",
                &[],
            ),
            (
                "patches:\n- patch: |\n    kind: HPA\n    metadata: {}\n",
                &[],
            ),
            ("data:\n  a: |\n    kind: HPA\n    metadata: {}\n", &[]),
            ("objects:\n  a: |\n    kind: HPA\n    metadata: {}\n", &[3]),
            ("patches:\n- patch: '{kind: HPA, metadata: {}}'\n", &[]),
        ];
        for (text, lines) in cases {
            let found = super::find(&text.replace("HPA", "HorizontalPodAutoscaler"));
            let found: Vec<_> = found.iter().map(|definition| definition.line).collect();
            assert_eq!(found, *lines, "{text}");
        }
    }
}
