//! The number that a claim takes from a variable, or why there is none.

use super::scale_target::ScaleTarget;
use super::variables::{Found, InContainer, Unseen};
use super::view::View;
use crate::model::amount::Variable;
use crate::model::id::Id;
use crate::model::setting::{self, Setting};
use crate::text::Text;

/// The most `$(OTHER)` references that are followed for one variable, since each value can double them.
const MOST_REFERENCES: usize = 64;

/// Why a variable gives no number.
#[derive(Clone, Debug, thiserror::Error)]
pub enum NoNumber {
    #[error("only the Secret {0} could set it, and scaleguard never reads one")]
    Secret(Text),
    #[error("the ConfigMap {0} may set it, and was not read")]
    UnseenConfigMap(Text),
    #[error("its value has not been read yet")]
    NotKept,
    #[error("a pending write of {0} may change it")]
    Pending(Box<Id>),
    #[error("it is filled in from elsewhere")]
    Computed,
    #[error("the pod template is not known")]
    NoTemplate,
    #[error("no container sets it")]
    Absent,
    #[error("no running container is called {0}")]
    NoContainer(Text),
    #[error("its value is not a whole number")]
    NotANumber,
}

impl NoNumber {
    /// Whether the variable can never give a number while the manifests stay as they are.
    pub fn is_invalid(&self) -> bool {
        matches!(self, NoNumber::Secret(_)) || !self.may_have_a_number()
    }

    /// Whether the pods may well get a number, although none can be read.
    pub fn may_have_a_number(&self) -> bool {
        !matches!(
            self,
            NoNumber::Absent | NoNumber::NoContainer(_) | NoNumber::NotANumber
        )
    }

    /// Whether `??` stands in for it. It hides no misspelt container, no value that is no number, and none that can still be read.
    pub fn takes_default(&self) -> bool {
        !matches!(
            self,
            NoNumber::NoContainer(_)
                | NoNumber::NotANumber
                | NoNumber::NotKept
                | NoNumber::Pending(_)
        )
    }
}

/// The number that a variable has.
#[derive(Clone, Copy, Debug)]
pub struct Number<'a> {
    pub value: i64,
    pub found: Found<'a>,
    pub overridable_by: Option<Unseen<'a>>,
}

impl From<Unseen<'_>> for NoNumber {
    fn from(source: Unseen) -> NoNumber {
        match source {
            Unseen::Secret(name) => NoNumber::Secret(name.clone()),
            Unseen::ConfigMap { name, .. } => NoNumber::UnseenConfigMap(name.clone()),
            Unseen::LeftOutOf(id) => NoNumber::Pending(Box::new(id.clone())),
        }
    }
}

impl<'a> View<'a> {
    /// The value in the first container that sets it, or in the one that it names.
    pub fn number_of(
        &self,
        target: &ScaleTarget<'a>,
        variable: &Variable,
    ) -> Result<Number<'a>, NoNumber> {
        let mut containers = target.containers();
        if containers.is_empty() {
            return Err(NoNumber::NoTemplate);
        }
        if let Some(name) = &variable.container {
            containers.retain(|each| each.container.name == *name);
            if containers.is_empty() {
                return Err(NoNumber::NoContainer(name.clone()));
            }
        }
        let mut references_left = MOST_REFERENCES;
        self.number_in(
            &containers,
            &variable.name,
            usize::MAX,
            &mut references_left,
        )
    }

    /// Only the entries of `env` before the position `end` count.
    fn number_in(
        &self,
        containers: &[InContainer<'a>],
        name: &str,
        end: usize,
        references_left: &mut usize,
    ) -> Result<Number<'a>, NoNumber> {
        let mut unseen = Vec::new();
        for within in containers {
            let sources = self.look_up(*within, name, end);
            if let Some(left_out) = sources
                .unseen
                .iter()
                .find(|source| matches!(source, Unseen::LeftOutOf(_)))
            {
                return Err((*left_out).into());
            }
            unseen.extend(sources.unseen);
            if sources.is_set_unseen {
                break;
            }
            let Some(found) = sources.visible else {
                continue;
            };
            // No pod starts without such a ConfigMap, so the value is not settled until that is there.
            let is_required = |source: &&Unseen| {
                matches!(
                    source,
                    Unseen::ConfigMap {
                        is_optional: false,
                        ..
                    }
                )
            };
            if let Some(required) = unseen.iter().find(is_required) {
                return Err((*required).into());
            }
            let mut number = self.expanded(*within, found, references_left)?;
            number.overridable_by = unseen.first().copied().or(number.overridable_by);
            return Ok(number);
        }
        // Unlike a Secret, a ConfigMap may yet be read.
        let likeliest = unseen
            .into_iter()
            .min_by_key(|source| matches!(source, Unseen::Secret(_)));
        Err(likeliest.map_or(NoNumber::Absent, NoNumber::from))
    }

    /// The kubelet expands `$(OTHER)` in `env` alone, from `envFrom` and the entries before it.
    fn expanded(
        &self,
        within: InContainer<'a>,
        found: Found<'a>,
        references_left: &mut usize,
    ) -> Result<Number<'a>, NoNumber> {
        let mut number = Number {
            value: 0,
            found,
            overridable_by: None,
        };
        let (written, position) = match (found.setting, found.position_in_env()) {
            (Setting::Number(value), _) => {
                return Ok(Number {
                    value: *value,
                    ..number
                });
            }
            (Setting::Expanded(written), Some(position)) => (written, position),
            (Setting::Expanded(_) | Setting::Unknown, _) => return Err(NoNumber::Computed),
            (Setting::NotKept, _) => return Err(NoNumber::NotKept),
            (Setting::Connection(_) | Setting::Text, _) => return Err(NoNumber::NotANumber),
        };
        number.value = setting::expand(written, |other| {
            *references_left = references_left.checked_sub(1).ok_or(NoNumber::Computed)?;
            match self.number_in(&[within], other, position, references_left) {
                Ok(other) => {
                    number.found = other.found;
                    number.overridable_by = number.overridable_by.or(other.overridable_by);
                    Ok(other.value)
                }
                // The kubelet leaves such a reference as it is.
                Err(NoNumber::Absent) => Err(NoNumber::NotANumber),
                Err(reason) => Err(reason),
            }
        })?;
        Ok(number)
    }
}
