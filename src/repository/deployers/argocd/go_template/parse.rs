//! Builds a template's tree.

use std::iter::Peekable;
use std::slice;

use serde_json::Value as Json;

use super::tokens::{Piece, constant};

pub enum Node<'a> {
    Text(&'a str),
    Action(Statement<'a>),
    /// An `if`, a `with` or a `range`.
    Block {
        keyword: &'a str,
        head: Statement<'a>,
        body: Vec<Node<'a>>,
        otherwise: Vec<Node<'a>>,
    },
}

pub struct Statement<'a> {
    /// Those before `:=` or `=`.
    pub variables: Vec<&'a str>,
    pub declares: bool,
    pub pipeline: Pipeline<'a>,
}

/// Each command's result is the last argument of the next.
pub type Pipeline<'a> = Vec<Vec<Operand<'a>>>;

pub enum Operand<'a> {
    Constant(Json),
    Function(&'a str),
    /// The variable is empty for the dot. The fields are as in `.a.b`.
    Path {
        variable: &'a str,
        fields: &'a str,
    },
    Bracketed {
        pipeline: Pipeline<'a>,
        fields: &'a str,
    },
}

type Pieces<'a> = std::vec::IntoIter<Piece<'a>>;
/// The words of the `else` or `end` that some nodes stop at.
type Closer<'a> = Option<Vec<&'a str>>;

pub fn nodes(pieces: Vec<Piece<'_>>) -> Result<Vec<Node<'_>>, String> {
    match list(&mut pieces.into_iter())? {
        (nodes, None) => Ok(nodes),
        (_, Some(words)) => Err(format!("unexpected {}", words[0])),
    }
}

fn list<'a>(pieces: &mut Pieces<'a>) -> Result<(Vec<Node<'a>>, Closer<'a>), String> {
    let mut nodes = Vec::new();
    while let Some(piece) = pieces.next() {
        nodes.push(match piece {
            Piece::Text(text) => Node::Text(text),
            Piece::Action(words) => match words[0] {
                "else" | "end" => return Ok((nodes, Some(words))),
                "if" | "with" | "range" => block(&words, pieces)?,
                "define" | "block" | "template" => {
                    return Err("named templates are not supported".into());
                }
                _ => Node::Action(statement(&words)?),
            },
        });
    }
    Ok((nodes, None))
}

fn block<'a>(words: &[&'a str], pieces: &mut Pieces<'a>) -> Result<Node<'a>, String> {
    let keyword = words[0];
    let has_no_end = || format!("{keyword} has no end");
    let (body, closer) = list(pieces)?;
    let otherwise = match &closer.ok_or_else(has_no_end)?[..] {
        ["end"] => Vec::new(),
        ["else"] => match list(pieces)? {
            (nodes, Some(closer)) if closer == ["end"] => nodes,
            _ => return Err(has_no_end()),
        },
        ["else", next @ ..] if next[0] == keyword => vec![block(next, pieces)?],
        other => return Err(format!("unexpected {}", other.join(" "))),
    };
    Ok(Node::Block {
        keyword,
        head: statement(&words[1..])?,
        body,
        otherwise,
    })
}

fn statement<'a>(words: &[&'a str]) -> Result<Statement<'a>, String> {
    let (variables, sign, rest) = match words {
        [one, sign @ (":=" | "="), rest @ ..] => (vec![*one], *sign, rest),
        [key, ",", value, sign @ (":=" | "="), rest @ ..] => (vec![*key, *value], *sign, rest),
        _ => (Vec::new(), "", words),
    };
    let mut rest = rest.iter().peekable();
    let pipeline = pipeline(&mut rest)?;
    if rest.next().is_some() {
        return Err("a bracket is not opened".into());
    }
    Ok(Statement {
        variables,
        declares: sign == ":=",
        pipeline,
    })
}

/// Stops before a closing bracket.
fn pipeline<'a>(words: &mut Peekable<slice::Iter<&'a str>>) -> Result<Pipeline<'a>, String> {
    let mut commands = Vec::new();
    let mut command = Vec::new();
    while let Some(&word) = words.next_if(|word| !word.starts_with(')')) {
        if word == "|" {
            commands.push(std::mem::take(&mut command));
        } else if word == "(" {
            let pipeline = pipeline(words)?;
            let fields = &words.next().ok_or("a bracket is not closed")?[1..];
            command.push(Operand::Bracketed { pipeline, fields });
        } else if word.starts_with(['.', '$']) {
            let (variable, fields) = word.split_at(word.find('.').unwrap_or(word.len()));
            command.push(Operand::Path { variable, fields });
        } else {
            command.push(constant(word)?.map_or(Operand::Function(word), Operand::Constant));
        }
    }
    commands.push(command);
    Ok(commands)
}
