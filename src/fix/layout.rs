//! Writes a new value in the style of the document around it.

use serde_json::Value as Json;

use crate::document::yaml;

pub struct Layout {
    pub is_json: bool,
    pub line_end: &'static str,
    /// The spaces that one level adds.
    step: usize,
    /// Whether a list's dashes stand in the column of its key.
    has_flush_lists: bool,
}

pub fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

impl Layout {
    pub fn of(text: &str) -> Layout {
        let lines: Vec<_> = text
            .lines()
            .filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#'))
            .collect();
        let is_item = |line: &str| line.trim_start().starts_with("- ");
        let mut step = None;
        let mut has_flush_lists = None;
        for pair in lines
            .windows(2)
            .filter(|pair| pair[0].trim_end().ends_with([':', '{']) && !is_item(pair[0]))
        {
            let added = indentation(pair[1]).saturating_sub(indentation(pair[0]));
            if is_item(pair[1]) {
                has_flush_lists.get_or_insert(added == 0);
            } else if added > 0 {
                step.get_or_insert(added);
            }
        }
        let body = text.trim_start().trim_start_matches("---");
        Layout {
            is_json: serde_json::from_str::<serde::de::IgnoredAny>(body).is_ok(),
            line_end: if text.contains("\r\n") { "\r\n" } else { "\n" },
            step: step.unwrap_or(2),
            has_flush_lists: has_flush_lists.unwrap_or(false),
        }
    }

    pub fn step(&self) -> usize {
        self.step
    }

    /// On one line.
    pub fn flow(&self, value: &Json) -> String {
        match value {
            Json::Object(entries) => {
                let entries = entries
                    .iter()
                    .map(|(key, child)| format!("{}: {}", self.string(key), self.flow(child)));
                format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
            }
            Json::Array(items) => {
                let items: Vec<_> = items.iter().map(|item| self.flow(item)).collect();
                format!("[{}]", items.join(", "))
            }
            Json::String(text) => self.string(text),
            scalar => scalar.to_string(),
        }
    }

    /// In quotes only where YAML would read it as something else.
    fn string(&self, text: &str) -> String {
        let has_plain_characters = text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "/._-=".contains(c));
        let reads_as_itself =
            || matches!(yaml::parse(text).as_deref(), Ok([value]) if value.as_str() == Some(text));
        if !self.is_json && has_plain_characters && reads_as_itself() {
            text.into()
        } else {
            Json::from(text).to_string()
        }
    }

    /// JSON with one entry a line. `margin` is the white space before the key.
    pub fn spread(&self, value: &Json, margin: &str) -> String {
        let unit = if margin.contains('\t') {
            "\t".into()
        } else {
            " ".repeat(self.step)
        };
        let pretty = format!("{value:#}");
        let mut lines = pretty.lines();
        let mut text = String::from(lines.next().unwrap_or_default());
        for line in lines {
            text += &format!(
                "{}{margin}{}{}",
                self.line_end,
                unit.repeat(indentation(line) / 2),
                line.trim_start()
            );
        }
        text
    }

    /// The lines below a key that stands in `column`. Empty for a value that goes on the key's own line.
    pub fn block(&self, value: &Json, column: usize) -> Vec<String> {
        match value {
            Json::Array(_) if self.has_flush_lists => self.lines(value, column),
            _ => self.lines(value, column + self.step),
        }
    }

    fn lines(&self, value: &Json, column: usize) -> Vec<String> {
        let margin = " ".repeat(column);
        let mut lines = Vec::new();
        for (key, child) in value.as_object().into_iter().flatten() {
            let below = self.block(child, column);
            let beside = if below.is_empty() {
                format!(" {}", self.flow(child))
            } else {
                String::new()
            };
            lines.push(format!("{margin}{}:{beside}", self.string(key)));
            lines.extend(below);
        }
        for item in value.as_array().into_iter().flatten() {
            let mut own = self.lines(item, column + 2).into_iter();
            let first = own.next().unwrap_or_else(|| self.flow(item));
            lines.push(format!("{margin}- {}", first.trim_start()));
            lines.extend(own);
        }
        lines
    }
}
