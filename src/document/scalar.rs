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
    let plain = text.replace('_', "");
    let unsigned = plain.strip_prefix(['+', '-']).unwrap_or(&plain);
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((unsigned.strip_prefix(prefix)?, radix)));
    let (digits, radix) = prefixed
        .filter(|(digits, _)| !digits.is_empty())
        .unwrap_or((unsigned, 10));
    match i64::from_str_radix(digits, radix) {
        Ok(value) if !digits.starts_with(['+', '-']) => {
            Some(Data::Int(if plain.starts_with('-') {
                -value
            } else {
                value
            }))
        }
        _ => plain
            .parse()
            .ok()
            .filter(|value: &f64| value.is_finite())
            .map(Data::Float),
    }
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
