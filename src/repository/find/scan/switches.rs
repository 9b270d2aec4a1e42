//! Finds values that switch an autoscaler on, in YAML, Terraform, Jsonnet or a template of those.

use std::sync::LazyLock;

use regex::Regex;

use super::definitions::Definition;
use crate::document::stream::newlines;
use crate::repository::render::helm::switches::{SWITCH_KEYS, kind_of, names_an_autoscaler};

/// A switch that is on, with any section that stands before it on its line: after a dot, as `--set` has it, or before a brace.
static SWITCH: LazyLock<Regex> = LazyLock::new(|| {
    let section = r#"(?:([\w-]+)(?:\.|["']?\s*[:=]\s*\{[^{}\n]*?))?"#;
    let assignment = r#"["']?(?:\s*[:=]|,?\s*["']?value["']?\s*[:=])\s*["']?true"#;
    let keys = SWITCH_KEYS.join("|");
    Regex::new(&format!(r"{section}(?-u:\b)({keys}){assignment}")).expect("the pattern is valid")
});

pub fn find(text: &str) -> Vec<Definition> {
    let mut found = Vec::new();
    for switch in SWITCH.captures_iter(text) {
        let Some(key) = switch.get(2) else { continue };
        let (above, before) = text[..key.start()]
            .rsplit_once('\n')
            .unwrap_or(("", &text[..key.start()]));
        let section = switch.get(1).map(|it| it.as_str());
        let section = section.or_else(|| key_above(above, indentation(before)));
        if let Some(section) = section.filter(|it| names_an_autoscaler(it))
            && !before.contains('#')
            && !before.trim_start().starts_with("//")
        {
            found.push(Definition {
                kind: kind_of(section).into(),
                bytes: key.range(),
                line: newlines(&text[..key.start()]) + 1,
            });
        }
    }
    found
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t', '-']).len()
}

/// The key of the nearest line above that is indented less.
fn key_above(above: &str, own: usize) -> Option<&str> {
    let is_parent = |line: &&str| {
        let content = line.trim();
        indentation(line) < own && !content.is_empty() && !content.starts_with(['#', '{'])
    };
    let parent = above.lines().rfind(is_parent)?;
    let mut words = parent.split([' ', '\t', ':', '=', '"', '\'', '+']);
    words.find(|word| word.contains(char::is_alphabetic))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_switch_is_found_in_any_language_and_only_where_it_is_on() {
        let cases: &[(&str, &[u32])] = &[
            ("autoscaling:\n  max: 3\n\n  enabled: true\n", &[4]),
            ("web:\r\n  hpa:\r\n    create: true\r\n", &[3]),
            ("a: 1\nautoscaling: {max: 3, enabled: true}\n", &[2]),
            ("values:\n- autoscaling:\n    enabled: true\n", &[3]),
            (
                "set {\n  name  = \"controller.autoscaling.enabled\"\n  value = \"true\"\n}",
                &[2],
            ),
            ("autoscaling = {\n  enabled = true\n}", &[2]),
            ("--set autoscaling.enabled=true", &[1]),
            (
                "autoscaling:\n  enabled: false\ningress:\n  enabled: true\n",
                &[],
            ),
            ("autoscaling:\n  vpa:\n    enabled: true\n", &[]),
            ("autoscaling:\n  # enabled: true\n", &[]),
            ("cluster_autoscaling {\n  enabled = true\n}", &[]),
        ];
        for (text, lines) in cases {
            let found: Vec<_> = super::find(text).iter().map(|it| it.line).collect();
            assert_eq!(found, *lines, "{text}");
        }
    }
}
