//! Splits a template into its text and its actions, and each action into words.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"^(?:"(?:[^"\\\n]|\\.)*"|`[^`]*`|/\*(?s:.*?)\*/|:=|[=|,(]|\)[.\w]*|-?\d[\d.]*|[$.\w][.\w]*)"#;
    Regex::new(pattern).expect("the pattern is valid")
});

pub enum Piece<'a> {
    Text(&'a str),
    Action(Vec<&'a str>),
}

pub fn split(template: &str) -> Result<Vec<Piece<'_>>, String> {
    let mut pieces = Vec::new();
    let mut rest = template;
    while let Some((text, inside)) = rest.split_once("{{") {
        match inside
            .strip_prefix('-')
            .filter(|after| after.starts_with(char::is_whitespace))
        {
            Some(after) => {
                pieces.push(Piece::Text(text.trim_end()));
                rest = after;
            }
            None => {
                pieces.push(Piece::Text(text));
                rest = inside;
            }
        }
        let words = action(&mut rest)?;
        if !words.is_empty() {
            pieces.push(Piece::Action(words));
        }
    }
    pieces.push(Piece::Text(rest));
    Ok(pieces)
}

/// Takes one action from the start of `rest`. A comment has no words.
fn action<'a>(rest: &mut &'a str) -> Result<Vec<&'a str>, String> {
    let mut words = Vec::new();
    loop {
        *rest = rest.trim_start();
        if let Some(after) = rest
            .strip_prefix("}}")
            .or(rest.strip_prefix("-}}").map(str::trim_start))
        {
            *rest = after;
            return Ok(words);
        }
        let Some(token) = TOKEN.find(rest) else {
            return Err(match rest.chars().next() {
                Some(character) => format!("unexpected {character:?} in an action"),
                None => "an action is not closed".into(),
            });
        };
        *rest = &rest[token.end()..];
        if !token.as_str().starts_with("/*") {
            words.push(token.as_str());
        }
    }
}

/// `None` for a word that is no constant.
pub fn constant(word: &str) -> Result<Option<Json>, String> {
    Ok(match word.chars().next() {
        Some('`') => Some(word.trim_matches('`').into()),
        // JSON has all of Go's usual escapes.
        Some('"') => Some(
            word.parse()
                .map_err(|_| "a string has an escape that is not supported")?,
        ),
        Some('-' | '0'..='9') => Some(
            word.parse()
                .map_err(|_| format!("the number {word} is not supported"))?,
        ),
        _ if word == "nil" => Some(Json::Null),
        _ => word.parse::<bool>().ok().map(Json::Bool),
    })
}
