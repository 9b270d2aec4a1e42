//! The values of `--mode`.

use crate::policy::Mode;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ModeArg {
    /// Only logs and metrics
    Audit,
    /// Everything is a warning
    Warn,
    /// Errors deny
    Enforce,
}

impl From<ModeArg> for Mode {
    fn from(mode: ModeArg) -> Mode {
        match mode {
            ModeArg::Audit => Mode::Audit,
            ModeArg::Warn => Mode::Warn,
            ModeArg::Enforce => Mode::Enforce,
        }
    }
}
