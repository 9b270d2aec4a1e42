//! Runs a template's tree.

use itertools::Itertools;
use serde_json::Value as Json;

use super::functions::{self, is_empty, printed};
use super::parse::{Node, Operand, Pipeline, Statement};

/// Bounds the time and the memory of one run. Each step costs one, and each value its size.
const MOST_WORK: usize = 4 << 20;

pub fn run(nodes: &[Node], parameters: &Json) -> Result<String, String> {
    let mut run = Run {
        output: String::new(),
        variables: vec![("$", parameters.clone())],
        work_left: MOST_WORK,
    };
    run.nodes(nodes, parameters)?;
    Ok(run.output)
}

struct Run<'a> {
    output: String,
    /// The innermost comes last.
    variables: Vec<(&'a str, Json)>,
    work_left: usize,
}

impl<'a> Run<'a> {
    fn spend(&mut self, work: usize) -> Result<(), String> {
        self.work_left = self
            .work_left
            .checked_sub(work)
            .ok_or(functions::TOO_MUCH)?;
        Ok(())
    }

    fn nodes(&mut self, nodes: &[Node<'a>], dot: &Json) -> Result<(), String> {
        let outer = self.variables.len();
        for node in nodes {
            match node {
                Node::Text(text) => {
                    self.spend(1 + text.len())?;
                    self.output += text;
                }
                Node::Action(statement) => {
                    let value = self.pipeline(&statement.pipeline, dot)?;
                    if statement.variables.is_empty() {
                        self.output += &printed(&value);
                    }
                    self.assign(statement, [Json::Null, value])?;
                }
                Node::Block {
                    keyword,
                    head,
                    body,
                    otherwise,
                } => self.block(keyword, head, [body, otherwise], dot)?,
            }
        }
        self.variables.truncate(outer);
        Ok(())
    }

    fn block(
        &mut self,
        keyword: &str,
        head: &Statement<'a>,
        [body, otherwise]: [&[Node<'a>]; 2],
        dot: &Json,
    ) -> Result<(), String> {
        let outer = self.variables.len();
        let value = self.pipeline(&head.pipeline, dot)?;
        self.assign(head, [Json::Null, value.clone()])?;
        match keyword {
            _ if is_empty(&value) => self.nodes(otherwise, dot)?,
            "if" => self.nodes(body, dot)?,
            "with" => self.nodes(body, &value)?,
            _ => {
                for (key, item) in entries(value)? {
                    self.variables.truncate(outer);
                    self.assign(head, [key, item.clone()])?;
                    self.nodes(body, &item)?;
                }
            }
        }
        self.variables.truncate(outer);
        Ok(())
    }

    /// A single variable gets the value, and two get the key and the value.
    fn assign(&mut self, statement: &Statement<'a>, values: [Json; 2]) -> Result<(), String> {
        for (name, value) in statement
            .variables
            .iter()
            .rev()
            .zip(values.into_iter().rev())
        {
            if statement.declares {
                self.variables.push((name, value));
            } else {
                *self.variable(name)? = value;
            }
        }
        Ok(())
    }

    fn variable(&mut self, name: &str) -> Result<&mut Json, String> {
        let found = self.variables.iter_mut().rfind(|(own, _)| *own == name);
        found
            .map(|(_, value)| value)
            .ok_or_else(|| format!("the variable {name} is not defined"))
    }

    fn pipeline(&mut self, pipeline: &Pipeline, dot: &Json) -> Result<Json, String> {
        let mut piped = None;
        for command in pipeline {
            piped = Some(match (&command[..], piped) {
                ([Operand::Function(name), operands @ ..], piped) => {
                    self.call(name, operands, piped, dot)?
                }
                ([operand], None) => self.operand(operand, dot)?,
                _ => {
                    return Err(
                        "a command is empty, or passes arguments to something that is not a function".into(),
                    );
                }
            });
        }
        Ok(piped.unwrap_or_default())
    }

    fn call(
        &mut self,
        name: &str,
        operands: &[Operand],
        piped: Option<Json>,
        dot: &Json,
    ) -> Result<Json, String> {
        let mut arguments = Vec::new();
        for operand in operands {
            let argument = self.operand(operand, dot)?;
            // These two evaluate no further than they must.
            if (name == "and" && is_empty(&argument)) || (name == "or" && !is_empty(&argument)) {
                return Ok(argument);
            }
            arguments.push(argument);
        }
        arguments.extend(piped);
        let result = functions::call(name, &arguments)?;
        self.spend(size(&result))?;
        Ok(result)
    }

    fn operand(&mut self, operand: &Operand, dot: &Json) -> Result<Json, String> {
        let value = match operand {
            Operand::Constant(value) => value.clone(),
            Operand::Function(name) => self.call(name, &[], None, dot)?,
            Operand::Path {
                variable: "",
                fields,
            } => field(dot, fields)?,
            Operand::Path { variable, fields } => field(self.variable(variable)?, fields)?,
            Operand::Bracketed { pipeline, fields } => {
                field(&self.pipeline(pipeline, dot)?, fields)?
            }
        };
        self.spend(size(&value))?;
        Ok(value)
    }
}

fn field(mut value: &Json, fields: &str) -> Result<Json, String> {
    for name in fields.split('.').filter(|name| !name.is_empty()) {
        if !value.is_object() && !value.is_null() {
            return Err(format!(
                "cannot read the field {name}, since its parent is not a map"
            ));
        }
        value = &value[name];
    }
    Ok(value.clone())
}

/// Go visits a map in the order of its keys.
fn entries(value: Json) -> Result<Vec<(Json, Json)>, String> {
    match value {
        Json::Array(items) => Ok((0..)
            .map(|position: usize| position.into())
            .zip(items)
            .collect()),
        Json::Object(map) => {
            let sorted = map.into_iter().sorted_by(|(a, _), (b, _)| a.cmp(b));
            Ok(sorted.map(|(key, item)| (key.into(), item)).collect())
        }
        _ => Err("range needs a list or a map".into()),
    }
}

fn size(value: &Json) -> usize {
    1 + match value {
        Json::String(text) => text.len(),
        Json::Array(items) => items.iter().map(size).sum(),
        Json::Object(map) => map.iter().map(|(key, item)| key.len() + size(item)).sum(),
        _ => 0,
    }
}
