//! Why a fix is not applied.

use crate::repository::boundary::LEADS_OUTSIDE;
use crate::text::Text;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Refusal {
    #[error("it comes from a template, and no one value sets it")]
    Template,
    #[error("the release has no values in this repository that could take the edit")]
    NoValues,
    #[error("this autoscaler is switched off in every values file that was read")]
    SwitchedOff,
    #[error("the edit would pass through a YAML alias or anchor")]
    Alias,
    #[error("{0} also uses this, and needs it unchanged")]
    NeededBy(Text),
    #[error("{0} also uses this file and was not checked; run lint on the whole repository")]
    UsedByUnchecked(String),
    #[error("{0} also sets this field, so the two must change together")]
    AlsoSetIn(String),
    #[error(
        "no file that was read has this value: a deployer, a transformer or a placeholder sets it"
    )]
    NotWritten,
    #[error("it was not read from a file")]
    NoFile,
    #[error("the file {LEADS_OUTSIDE}")]
    Outside,
    #[error("it was given with --with")]
    Context,
    #[error("the file is encrypted with SOPS, and an edit would break it")]
    Encrypted,
    #[error("the file is read-only")]
    ReadOnly,
    #[error("cannot edit the file: {0}")]
    Unreadable(String),
    #[error("its YAML document is larger than the limit of {0} KiB for edits")]
    TooLarge(usize),
    #[error("the edit cannot be made without changing something else in the file")]
    Layout,
    #[error("the edit would cause an error from {0}")]
    NewError(Text),
    #[error("after the edit, {0} would not render as expected")]
    RendersOtherwise(Text),
}
