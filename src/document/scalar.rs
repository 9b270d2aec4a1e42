//! What an unquoted scalar means in the YAML 1.1 that kubectl reads.

use super::value::Data;

pub fn resolve(text: &str) -> Data {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Data::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Data::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Data::Bool(false)
        }
        _ => number(text).unwrap_or_else(|| Data::Text(text.into())),
    }
}

fn number(text: &str) -> Option<Data> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
        return None;
    }
    if text.contains('_') {
        return number_without_underscores(&text.replace('_', ""));
    }
    number_without_underscores(text)
}

fn number_without_underscores(text: &str) -> Option<Data> {
    if let Some(integer) = integer(text) {
        return Some(Data::Int(integer));
    }
    let float: f64 = text.parse().ok()?;
    if !float.is_finite() {
        return None;
    }
    Some(Data::Float(float))
}

fn integer(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (digits, radix) = digits_and_radix(unsigned);
    // `from_str_radix` would accept a second sign.
    if digits.starts_with(['+', '-']) {
        return None;
    }
    let magnitude = i64::from_str_radix(digits, radix).ok()?;
    if text.starts_with('-') {
        Some(-magnitude)
    } else {
        Some(magnitude)
    }
}

fn digits_and_radix(unsigned: &str) -> (&str, u32) {
    for (prefix, radix) in [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)] {
        if let Some(digits) = unsigned.strip_prefix(prefix)
            && !digits.is_empty()
        {
            return (digits, radix);
        }
    }
    (unsigned, 10)
}

#[cfg(test)]
mod tests {
    use crate::document::Value;

    #[test]
    fn scalars_follow_yaml_1_1() {
        let cases = [
            ("Off", "the boolean false"),
            ("010", "the number 8"),
            ("1_000", "the number 1000"),
            ("0.5", "the number 0.5"),
            ("1e3", "the number 1000"),
            ("500m", "the string \"500m\""),
            ("2027-01-31", "the string \"2027-01-31\""),
            ("-inf", "the string \"-inf\""),
            ("~", "nothing"),
        ];
        for (text, meaning) in cases {
            assert_eq!(Value::from(super::resolve(text)).to_string(), meaning);
        }
    }
}
