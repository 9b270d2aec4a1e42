//! Finds credentials by their form, in any text.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::text;

/// Stands for what is not shown.
pub const HIDDEN: &str = "…";
const LONGEST_QUOTE: usize = 60;

/// As connection strings, options and comments write one.
static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    let key = r#"(?:password|passwd|passphrase|pwd|token)"?[ \t]*[=:]|(?:pass|secret|[\w.-]key|sig|credentials?)="#;
    let value = r#""[^"]*"|'[^']*'|[^\s;&]+"#;
    Regex::new(&format!(r"(?i-u:({key}))([ \t]*)(?:{value})")).expect("the pattern is valid")
});
/// A word with a scheme or a user, less the quotes and the punctuation around it.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"[^\s"'(]\S*(?:://|@)\S*[^\s"'),.:]"#).expect("the pattern is valid")
});

/// Input as a message may quote it.
pub fn quoted(written: &str) -> String {
    text::clip(&without_credentials(written), LONGEST_QUOTE).into()
}

/// Less the user, password and query of each address, and the values of keys such as `password=`.
pub fn without_credentials(text: &str) -> String {
    let text = ADDRESS.replace_all(text, |found: &Captures| address(&found[0]));
    without_passwords(&text).into()
}

/// Less the values of keys such as `password=`.
pub fn without_passwords(text: &str) -> Cow<'_, str> {
    PASSWORD.replace_all(text, format!("${{1}}${{2}}{HIDDEN}"))
}

fn address(written: &str) -> String {
    // A scheme cannot hold an @, and a password can hold anything.
    let after_scheme = written
        .find("://")
        .filter(|at| !written[..*at].contains('@'))
        .map_or(0, |at| at + "://".len());
    let (scheme, rest) = written.split_at(after_scheme);
    let (user, place) = match rest.rsplit_once('@') {
        None => (String::new(), rest),
        Some(("git", place)) => ("git@".into(), place),
        // This @ may as well be in the value of a parameter.
        Some((user, _)) if user.contains(['?', ';']) => return format!("{scheme}{HIDDEN}"),
        Some((_, place)) => (format!("{HIDDEN}@"), place),
    };
    match place.find(['?', ';', '#']) {
        Some(query) => format!("{scheme}{user}{}{HIDDEN}", &place[..=query]),
        None => format!("{scheme}{user}{place}"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn credentials_go_and_the_rest_stays() {
        for (written, shown) in [
            (
                "https://ci:hun/t@er2@git.example/shop.git",
                "https://…@git.example/shop.git",
            ),
            (
                "from 'https://hunter2@git.example/shop': no",
                "from 'https://…@git.example/shop': no",
            ),
            (
                "https://git.example/values.yaml?private=hunter2, and",
                "https://git.example/values.yaml?…, and",
            ),
            (
                "jdbc:postgresql://db/shop?user=app&password=hun@ter2",
                "jdbc:postgresql://…",
            ),
            (
                "app:hun://ter2@tcp(db:3306)/shop",
                "app:hun://…@tcp(db:3306)/shop",
            ),
            ("ci:hunter2@git.example:shop.git", "…@git.example:shop.git"),
            ("git@git.example:shop.git", "git@git.example:shop.git"),
            (
                "Host=db;Password=hunter2;Pooling=true",
                "Host=db;Password=…;Pooling=true",
            ),
            (
                "host=db password='hunter 2' port=1",
                "host=db password=… port=1",
            ),
            (
                "AccountName=a;AccountKey=aHVudGVyMg==",
                "AccountName=a;AccountKey=…",
            ),
            ("# the password: hunter2", "# the password: …"),
            (
                "expected key=value, as in orders-db=10",
                "expected key=value, as in orders-db=10",
            ),
        ] {
            assert_eq!(super::without_credentials(written), shown);
        }
    }
}
