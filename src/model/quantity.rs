//! Kubernetes quantities, parsed and added exactly.

use std::fmt;
use std::iter::Sum;
use std::ops::Add;
use std::str::FromStr;

use crate::document::{Read, Value};
use crate::text::{self, Text};

/// Thousandths of a core or of a byte: the unit that the HPA controller computes in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Milli(pub i64);

/// A quantity at Kubernetes' full precision, in billionths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quantity(i128);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("is not a quantity: \"{text}\" ({hint})")]
pub struct NotAQuantity {
    text: String,
    hint: &'static str,
}

const NANO: i128 = 1_000_000_000;
const LARGEST: i128 = i64::MAX as i128 * NANO;

/// The power of ten and the power of two that a suffix stands for.
fn scale(suffix: &str) -> Option<(i64, u32)> {
    let decimal = [
        ("n", -9),
        ("u", -6),
        ("m", -3),
        ("", 0),
        ("k", 3),
        ("M", 6),
        ("G", 9),
        ("T", 12),
        ("P", 15),
        ("E", 18),
    ];
    if let Some((_, power)) = decimal.iter().find(|(name, _)| *name == suffix) {
        return Some((*power, 0));
    }
    if let Some(step) = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]
        .iter()
        .position(|name| *name == suffix)
    {
        return Some((0, 10 * (step as u32 + 1)));
    }
    Some((
        suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into(),
        0,
    ))
}

impl FromStr for Quantity {
    type Err = NotAQuantity;

    fn from_str(written: &str) -> Result<Self, NotAQuantity> {
        let text = written.trim();
        let refuse = || NotAQuantity {
            text: text::clip(written, 60).into(),
            hint: match text {
                _ if text.contains("{{") || text.contains("${") => {
                    "a template that was not rendered"
                }
                _ if text.contains(',') => "write decimals with a point, as in 0.5",
                _ => "write it like 500m, 2, 512Mi or 1G",
            },
        };
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (number, suffix) = unsigned.split_at(
            unsigned
                .find(|c: char| !c.is_ascii_digit() && c != '.')
                .unwrap_or(unsigned.len()),
        );
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let (tens, twos) = scale(suffix)
            .filter(|_| !text.is_empty() && !fraction.contains('.'))
            .ok_or_else(refuse)?;

        // Long multiplication by the power of two, from the last digit up, keeps any number of digits exact.
        let mut digits = whole
            .bytes()
            .chain(fraction.bytes())
            .rev()
            .map(|digit| i128::from(digit - b'0'));
        let mut power = tens + 9 - fraction.len() as i64;
        let (mut nanos, mut carry, mut inexact) = (0i128, 0i128, false);
        while let Some(digit) = digits.next().or((carry > 0).then_some(0)) {
            let product = (digit << twos) + carry;
            carry = product / 10;
            match u32::try_from(power) {
                Ok(power) => {
                    nanos = nanos
                        .saturating_add(10i128.saturating_pow(power).saturating_mul(product % 10))
                }
                Err(_) => inexact |= product % 10 != 0,
            }
            power += 1;
        }
        let nanos = nanos.saturating_add(inexact.into()).min(LARGEST);
        Ok(Quantity(if text.starts_with('-') { -nanos } else { nanos }))
    }
}

impl Quantity {
    pub fn read(node: &Value) -> Read<'_, Option<Quantity>> {
        node.present()
            .map(|node| {
                node.to_text()
                    .parse()
                    .map_err(|error: NotAQuantity| node.mismatch(error.to_string()))
            })
            .transpose()
    }

    /// Rounded away from zero, as Kubernetes rounds it.
    pub fn milli(self) -> Milli {
        let milli = i64::try_from(self.0.unsigned_abs().div_ceil(1_000_000)).unwrap_or(i64::MAX);
        Milli(milli * self.0.signum() as i64)
    }

    /// The float that Kubernetes makes of the stored form: mantissa times a power of ten.
    pub fn as_f64(self) -> f64 {
        let steps = [(NANO, 1.0), (1_000_000, 1e-3), (1_000, 1e-6)];
        let (size, factor) = steps
            .into_iter()
            .find(|(size, _)| self.0 % size == 0)
            .unwrap_or((1, 1e-9));
        (self.0 / size) as f64 * factor
    }
}

impl Milli {
    pub fn read(node: &Value) -> Read<'_, Option<Milli>> {
        Ok(Quantity::read(node)?.map(Quantity::milli))
    }

    /// The amount as a manifest would give it for `resource`. Bytes round up to a readable unit.
    pub fn of(self, resource: &str) -> String {
        let in_bytes = ["memory", "storage", "hugepages"]
            .iter()
            .any(|word| resource.contains(word));
        let bytes = self.0 / 1000;
        let unit = |(shift, _): &(u32, &str)| {
            bytes >= 16 << shift || (bytes > 0 && bytes % (1 << shift) == 0)
        };
        match [(30, "Gi"), (20, "Mi"), (10, "Ki")]
            .into_iter()
            .find(unit)
            .filter(|_| in_bytes)
        {
            Some((shift, name)) => format!("{}{name}", bytes.unsigned_abs().div_ceil(1 << shift)),
            None => self.to_string(),
        }
    }
}

impl fmt::Display for Milli {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 % 1000 {
            0 => write!(f, "{}", self.0 / 1000),
            _ => write!(f, "{}m", self.0),
        }
    }
}

impl Add for Milli {
    type Output = Milli;

    fn add(self, other: Milli) -> Milli {
        Milli(self.0.saturating_add(other.0))
    }
}

impl Sum for Milli {
    fn sum<I: Iterator<Item = Milli>>(amounts: I) -> Milli {
        amounts.fold(Milli(0), Add::add)
    }
}

/// Amounts by resource name: a container's requests, a quota's limits.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Amounts(pub Vec<(Text, Milli)>);

impl Amounts {
    pub fn read(node: &Value) -> Read<'_, Amounts> {
        let amounts = node
            .map()?
            .entries()
            .iter()
            .map(|(name, amount)| Ok((name.clone(), Milli::read(amount)?.unwrap_or_default())));
        amounts.collect::<Read<_>>().map(Amounts)
    }

    pub fn get(&self, resource: &str) -> Option<Milli> {
        self.0
            .iter()
            .find(|(name, _)| name == resource)
            .map(|(_, amount)| *amount)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn milli(text: &str) -> Option<i64> {
        text.parse::<Quantity>()
            .ok()
            .map(|quantity| quantity.milli().0)
    }

    #[test]
    fn parses_what_kubernetes_parses() {
        let cases = [
            ("500m", 500),
            (".5", 500),
            ("1.", 1000),
            ("1.G", 1_000_000_000_000),
            ("1E3", 1_000_000),
            ("1e-3", 1),
            ("0.1m", 1),
            ("1.5Ki", 1_536_000),
            ("49530274n", 50),
            (" +2 ", 2000),
            ("-1.5m", -2),
            ("m", 0),
            ("1E", i64::MAX),
            ("1e2147483647", i64::MAX),
            ("1e-2147483647", 1),
            ("0.000000000000000000000000000000000000000000001Ei", 1),
        ];
        for (text, expected) in cases {
            assert_eq!(milli(text), Some(expected), "{text}");
        }
    }

    #[test]
    fn refuses_what_kubernetes_refuses() {
        for text in [
            "", "1K", "1KB", "1mi", "1 Gi", "1e3m", "0,5", "1.2.3", "--1", "１",
        ] {
            assert_eq!(milli(text), None, "{text}");
        }
    }
}
