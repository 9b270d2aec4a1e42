//! How much of a budget one pod claims: whole numbers and environment variables, with sums, products and defaults.

use std::fmt;

use crate::text::Text;

pub const LONGEST: usize = 256;
/// How many pairs of brackets may lie within one another.
pub const DEEPEST: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub enum Amount {
    Number(i64),
    Variable(Variable),
    Sum(Vec<Amount>),
    Product(Vec<Amount>),
    /// `A ?? B`: the second wherever no value of the first is visible.
    Defaulted(Box<Amount>, Box<Amount>),
}

/// `env.NAME`, or `env.NAME@CONTAINER`.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: Text,
    pub container: Option<Text>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{problem} at column {column}")]
pub struct SyntaxError {
    pub problem: Problem,
    /// In characters, counted from 1.
    pub column: usize,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Problem {
    #[error("needs a whole number, env.NAME or (")]
    NoOperand,
    #[error("needs +, * or ??")]
    NoOperator,
    #[error("needs )")]
    Unclosed,
    #[error("needs the name of a variable")]
    NoVariable,
    #[error("needs the name of a container")]
    NoContainer,
    #[error("has a number that is too large")]
    TooLarge,
    #[error("passes the limit of {LONGEST} characters")]
    TooLong,
    #[error("passes the limit of {DEEPEST} levels of brackets")]
    TooDeep,
}

impl Amount {
    pub fn parse(text: &str) -> Result<Amount, SyntaxError> {
        // This also takes a sign, as in `+20`.
        if let Ok(number @ 0..) = text.trim().parse() {
            return Ok(Amount::Number(number));
        }
        if text.trim().chars().count() > LONGEST {
            return Err(SyntaxError {
                problem: Problem::TooLong,
                column: LONGEST + 1,
            });
        }
        let mut parser = Parser { text, at: 0 };
        let amount = parser.sum(0)?;
        parser.skip_spaces();
        if parser.at < text.len() {
            return Err(parser.error(Problem::NoOperator));
        }
        Ok(amount)
    }

    /// The amount, if it is typed in full and follows no variable.
    pub fn typed(&self) -> Option<i64> {
        self.evaluate(&|_| Err(()), &|()| false).ok()
    }

    pub fn variables(&self) -> Vec<&Variable> {
        match self {
            Amount::Number(_) => Vec::new(),
            Amount::Variable(variable) => vec![variable],
            Amount::Sum(parts) | Amount::Product(parts) => {
                parts.iter().flat_map(Amount::variables).collect()
            }
            Amount::Defaulted(first, default) => [first.variables(), default.variables()].concat(),
        }
    }

    /// `takes_default` picks the errors that a default stands in for. The arithmetic saturates.
    pub fn evaluate<'a, E>(
        &'a self,
        value_of: &impl Fn(&'a Variable) -> Result<i64, E>,
        takes_default: &impl Fn(&E) -> bool,
    ) -> Result<i64, E> {
        let evaluate = |part: &'a Amount| part.evaluate(value_of, takes_default);
        match self {
            Amount::Number(number) => Ok(*number),
            Amount::Variable(variable) => value_of(variable),
            Amount::Sum(terms) => terms
                .iter()
                .try_fold(0i64, |sum, term| Ok(sum.saturating_add(evaluate(term)?))),
            Amount::Product(factors) => factors.iter().try_fold(1i64, |product, factor| {
                Ok(product.saturating_mul(evaluate(factor)?))
            }),
            Amount::Defaulted(first, default) => match evaluate(first) {
                Err(error) if takes_default(&error) => evaluate(default),
                result => result,
            },
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (parts, sign) = match self {
            Amount::Number(number) => return write!(f, "{number}"),
            Amount::Variable(variable) => return write!(f, "{variable}"),
            Amount::Sum(terms) => (Vec::from_iter(terms), " + "),
            Amount::Product(factors) => (Vec::from_iter(factors), " * "),
            Amount::Defaulted(first, default) => (vec![&**first, &**default], " ?? "),
        };
        let written = parts.into_iter().map(|part| match (self, part) {
            (Amount::Product(_), Amount::Sum(_) | Amount::Defaulted(..))
            | (Amount::Defaulted(..), Amount::Sum(_) | Amount::Product(_)) => format!("({part})"),
            _ => part.to_string(),
        });
        f.write_str(&written.collect::<Vec<_>>().join(sign))
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.container {
            Some(container) => write!(f, "env.{}@{container}", self.name),
            None => write!(f, "env.{}", self.name),
        }
    }
}

pub fn is_in_a_variable_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_' || character == '.'
}

struct Parser<'a> {
    text: &'a str,
    /// In bytes.
    at: usize,
}

impl<'a> Parser<'a> {
    fn sum(&mut self, depth: usize) -> Result<Amount, SyntaxError> {
        let mut terms = vec![self.product(depth)?];
        while self.take("+") {
            terms.push(self.product(depth)?);
        }
        Ok(if terms.len() == 1 {
            terms.remove(0)
        } else {
            Amount::Sum(terms)
        })
    }

    fn product(&mut self, depth: usize) -> Result<Amount, SyntaxError> {
        let mut factors = vec![self.defaulted(depth)?];
        while self.take("*") {
            factors.push(self.defaulted(depth)?);
        }
        Ok(if factors.len() == 1 {
            factors.remove(0)
        } else {
            Amount::Product(factors)
        })
    }

    fn defaulted(&mut self, depth: usize) -> Result<Amount, SyntaxError> {
        let mut amount = self.operand(depth)?;
        while self.take("??") {
            amount = Amount::Defaulted(Box::new(amount), Box::new(self.operand(depth)?));
        }
        Ok(amount)
    }

    fn operand(&mut self, depth: usize) -> Result<Amount, SyntaxError> {
        self.skip_spaces();
        let start = self.at;
        if self.take("(") {
            if depth == DEEPEST {
                self.at = start;
                return Err(self.error(Problem::TooDeep));
            }
            let inner = self.sum(depth + 1)?;
            return if self.take(")") {
                Ok(inner)
            } else {
                Err(self.error(Problem::Unclosed))
            };
        }
        if self.take("env.") {
            return self.variable();
        }
        let digits = self.word(|character| character.is_ascii_digit(), Problem::NoOperand)?;
        self.at = start;
        let number = digits.parse().map_err(|_| self.error(Problem::TooLarge))?;
        self.at += digits.len();
        Ok(Amount::Number(number))
    }

    fn variable(&mut self) -> Result<Amount, SyntaxError> {
        let name = self
            .word(is_in_a_variable_name, Problem::NoVariable)?
            .into();
        let mut container = None;
        if self.take("@") {
            let is_in_a_name =
                |character: char| character.is_ascii_alphanumeric() || character == '-';
            container = Some(self.word(is_in_a_name, Problem::NoContainer)?.into());
        }
        Ok(Amount::Variable(Variable { name, container }))
    }

    fn word(
        &mut self,
        is_in_it: fn(char) -> bool,
        if_empty: Problem,
    ) -> Result<&'a str, SyntaxError> {
        let rest = &self.text[self.at..];
        let word = rest
            .split(|character| !is_in_it(character))
            .next()
            .unwrap_or_default();
        if word.is_empty() {
            return Err(self.error(if_empty));
        }
        self.at += word.len();
        Ok(word)
    }

    fn take(&mut self, token: &str) -> bool {
        self.skip_spaces();
        let is_next = self.text[self.at..].starts_with(token);
        if is_next {
            self.at += token.len();
        }
        is_next
    }

    fn skip_spaces(&mut self) {
        self.at = self.text.len() - self.text[self.at..].trim_start().len();
    }

    fn error(&self, problem: Problem) -> SyntaxError {
        SyntaxError {
            problem,
            column: self.text[..self.at].chars().count() + 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_bind_tighter_and_the_arithmetic_saturates() {
        let cases = [
            (" 20 ", "20", 20),
            ("2+3*env.A", "2 + 3 * env.A", 17),
            (
                "(env.A + 3) * env.db.pool@my-app",
                "(env.A + 3) * env.db.pool@my-app",
                40,
            ),
            ("((2))", "2", 2),
            ("env.A??20*2", "(env.A ?? 20) * 2", 10),
            ("env.UNSEEN ?? 20 * 2", "(env.UNSEEN ?? 20) * 2", 40),
            ("env.UNSEEN ?? env.A ?? 1", "env.UNSEEN ?? env.A ?? 1", 5),
            ("(env.UNSEEN + 1) ?? 7", "(env.UNSEEN + 1) ?? 7", 7),
            (
                "9223372036854775807 * env.A + 1",
                "9223372036854775807 * env.A + 1",
                i64::MAX,
            ),
        ];
        for (text, written, value) in cases {
            let amount = Amount::parse(text).unwrap();
            assert_eq!(amount.to_string(), written);
            let value_of = |variable: &Variable| match variable.name.as_str() {
                "UNSEEN" => Err(()),
                _ => Ok(5),
            };
            assert_eq!(amount.evaluate(&value_of, &|()| true), Ok(value));
        }
    }

    #[test]
    fn a_malformed_expression_names_its_column() {
        let cases = [
            ("", Problem::NoOperand, 1),
            ("-1", Problem::NoOperand, 1),
            ("2 * DB_POOL", Problem::NoOperand, 5),
            ("env.A - 1", Problem::NoOperator, 7),
            ("env.A ? 1", Problem::NoOperator, 7),
            ("env.A ??", Problem::NoOperand, 9),
            ("1.5", Problem::NoOperator, 2),
            ("(1 + 2", Problem::Unclosed, 7),
            ("1 + env.", Problem::NoVariable, 9),
            ("env.A@", Problem::NoContainer, 7),
            ("1 + 99999999999999999999", Problem::TooLarge, 5),
            ("(((((((((1)))))))))", Problem::TooDeep, 9),
            (&"1+".repeat(200), Problem::TooLong, 257),
        ];
        for (text, problem, column) in cases {
            assert_eq!(
                Amount::parse(text),
                Err(SyntaxError { problem, column }),
                "{text}"
            );
        }
    }
}
