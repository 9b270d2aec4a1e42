//! A version of Kubernetes.

use std::fmt;

/// The 34 of 1.34.2. Features come with minor versions.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct MinorVersion(pub u32);

impl MinorVersion {
    /// Reads `1.34`, `v1.34.2` or `v1.34.2-gke.1`.
    pub fn parse(text: &str) -> Option<MinorVersion> {
        let after_major = text.trim_start_matches('v').strip_prefix("1.")?;
        let minor = after_major.split(['.', '-', '+']).next()?;
        minor.parse().ok().map(MinorVersion)
    }
}

impl fmt::Display for MinorVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}
