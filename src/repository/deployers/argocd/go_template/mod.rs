//! Go's `text/template` over JSON, as far as ApplicationSets use it. What it does not know is an error, and never another result.

mod execute;
pub mod functions;
mod parse;
mod tokens;

use serde_json::Value as Json;

/// Parsing and executing recurse for each level of nesting, so a template's size is limited.
const MOST_ACTIONS: usize = 500;

pub fn render(text: &str, parameters: &Json) -> Result<String, String> {
    if text.matches("{{").count() + text.matches('(').count() > MOST_ACTIONS {
        return Err(format!("a string has more than {MOST_ACTIONS} actions"));
    }
    execute::run(&parse::nodes(tokens::split(text)?)?, parameters)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_template_that_cannot_be_run_names_the_cause() {
        let many = json!({"all": vec![0; 1000]});
        for (template, cause) in [
            (r#"{{ "\x" }}"#, "escape"),
            (r#"{{ "\é" }}"#, "escape"),
            ("{{ .a", "not closed"),
            ("{{ if .a }}", "no end"),
            ("{{ end }}", "unexpected"),
            ("{{ (.a }}", "bracket"),
            ("{{ $a }}", "$a"),
            ("{{ sha256sum .a }}", "sha256sum"),
            ("{{ lower .a .b }}", "arguments"),
            (r#"{{ printf "%x" 1 }}"#, "%x"),
            (r#"{{ define "a" }}{{ end }}"#, "named templates"),
            (
                "{{ range .all }}{{ range $.all }}{{ range $.all }}{{ end }}{{ end }}{{ end }}",
                "too much",
            ),
            (
                r#"{{ $a := "a" }}{{ range .all }}{{ $a = print $a $a }}{{ end }}"#,
                "too much",
            ),
        ] {
            let error = super::render(template, &many).unwrap_err();
            assert!(error.contains(cause), "{template}: {error}");
        }
    }
}
