//! Kubernetes quantities, parsed and added exactly.

use std::fmt;
use std::iter::Sum;
use std::ops::Add;
use std::str::FromStr;

use crate::document::{Read, Value};
use crate::redact;
use crate::text::Text;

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

/// What a suffix multiplies by.
struct Scale {
    power_of_ten: i64,
    power_of_two: u32,
}

impl Scale {
    fn of(suffix: &str) -> Option<Scale> {
        let decimal = |power_of_ten| Scale {
            power_of_ten,
            power_of_two: 0,
        };
        let binary = |power_of_two| Scale {
            power_of_ten: 0,
            power_of_two,
        };
        let scale = match suffix {
            "n" => decimal(-9),
            "u" => decimal(-6),
            "m" => decimal(-3),
            "" => decimal(0),
            "k" => decimal(3),
            "M" => decimal(6),
            "G" => decimal(9),
            "T" => decimal(12),
            "P" => decimal(15),
            "E" => decimal(18),
            "Ki" => binary(10),
            "Mi" => binary(20),
            "Gi" => binary(30),
            "Ti" => binary(40),
            "Pi" => binary(50),
            "Ei" => binary(60),
            _ => {
                let exponent: i32 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
                decimal(exponent.into())
            }
        };
        Some(scale)
    }
}

impl NotAQuantity {
    fn new(written: &str) -> NotAQuantity {
        let hint = if written.contains("{{") || written.contains("${") {
            "a template that was not rendered"
        } else if written.contains(',') {
            "write decimals with a point, as in 0.5"
        } else {
            "write it like 500m, 2, 512Mi or 1G"
        };
        NotAQuantity {
            text: redact::quoted(written),
            hint,
        }
    }
}

impl FromStr for Quantity {
    type Err = NotAQuantity;

    fn from_str(written: &str) -> Result<Self, NotAQuantity> {
        let text = written.trim();
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let suffix_start = unsigned
            .find(|c: char| !c.is_ascii_digit() && c != '.')
            .unwrap_or(unsigned.len());
        let (number, suffix) = unsigned.split_at(suffix_start);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if text.is_empty() || fraction.contains('.') {
            return Err(NotAQuantity::new(written));
        }
        let scale = Scale::of(suffix).ok_or_else(|| NotAQuantity::new(written))?;
        let nanos = to_nanos(whole, fraction, scale);
        Ok(Quantity(if text.starts_with('-') { -nanos } else { nanos }))
    }
}

/// `whole.fraction` times `scale`, in billionths and rounded up.
/// Long multiplication by the power of two, from the last digit up, keeps any number of digits exact.
fn to_nanos(whole: &str, fraction: &str, scale: Scale) -> i128 {
    let mut digits = whole.bytes().chain(fraction.bytes()).rev();
    // The power of ten that the next digit stands for.
    let mut power = scale.power_of_ten + 9 - fraction.len() as i64;
    let mut nanos = 0i128;
    let mut carry = 0i128;
    let mut inexact = false;
    loop {
        let digit = match digits.next() {
            Some(digit) => i128::from(digit - b'0'),
            None if carry > 0 => 0,
            None => break,
        };
        let product = (digit << scale.power_of_two) + carry;
        carry = product / 10;
        if let Ok(power) = u32::try_from(power) {
            let worth = 10i128.saturating_pow(power).saturating_mul(product % 10);
            nanos = nanos.saturating_add(worth);
        } else if product % 10 != 0 {
            inexact = true;
        }
        power += 1;
    }
    nanos.saturating_add(inexact.into()).min(LARGEST)
}

impl Quantity {
    pub fn read(value: &Value) -> Read<'_, Option<Quantity>> {
        if value.is_null() {
            return Ok(None);
        }
        match value.to_text().parse::<Quantity>() {
            Ok(quantity) => Ok(Some(quantity)),
            Err(error) => Err(value.mismatch(error.to_string())),
        }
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
    pub fn read(value: &Value) -> Read<'_, Option<Milli>> {
        Ok(Quantity::read(value)?.map(Quantity::milli))
    }

    /// The amount as a manifest would give it for `resource`. Bytes round up to a readable unit.
    pub fn of(self, resource: &str) -> String {
        let in_bytes = ["memory", "storage", "hugepages"]
            .iter()
            .any(|word| resource.contains(word));
        if !in_bytes {
            return self.to_string();
        }
        let bytes = self.0 / 1000;
        for (size, suffix) in [(1 << 30, "Gi"), (1 << 20, "Mi"), (1 << 10, "Ki")] {
            let is_exact = bytes > 0 && bytes % size == 0;
            if is_exact || bytes >= 16 * size {
                return format!("{}{suffix}", bytes.unsigned_abs().div_ceil(size as u64));
            }
        }
        self.to_string()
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
    pub fn read(written: &Value) -> Read<'_, Amounts> {
        let entries = written.map()?.entries();
        let mut amounts = Vec::with_capacity(entries.len());
        for (name, amount) in entries {
            amounts.push((name.clone(), Milli::read(amount)?.unwrap_or_default()));
        }
        Ok(Amounts(amounts))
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
