//! What a root is rendered from. Reports, baselines and the policy know a root by the name that this gives.

use super::reference::Reference;
use crate::text::Text;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RootId {
    /// A kustomization that nothing here deploys.
    Folder(Text),
    Chart {
        folder: Text,
        values: ValuesFrom,
    },
    /// An Application, a Kustomization or a HelmRelease.
    Deployer {
        object: Reference,
        /// Where its chain of deployers starts, if another root has the same name.
        under: Option<Text>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ValuesFrom {
    /// The chart's own, and whatever the command line adds.
    Defaults,
    /// One file that was found near the chart, as a path from its folder.
    File(Text),
    /// The files that the policy names.
    Policy(Vec<Text>),
    /// What `lint` has set itself, as `autoscaling.enabled=true`.
    SwitchedOn(Vec<Text>),
}

impl RootId {
    pub fn name(&self) -> Text {
        let short = self.short_name();
        match (self, self.values()) {
            (
                RootId::Deployer {
                    under: Some(top), ..
                },
                _,
            ) => format!("{short} ({top})").into(),
            (_, Some(ValuesFrom::File(file))) => format!("{short}[{file}]").into(),
            (_, Some(ValuesFrom::Policy(all) | ValuesFrom::SwitchedOn(all))) if !all.is_empty() => {
                format!("{short}[{}]", all.join(",")).into()
            }
            _ => short,
        }
    }

    /// Without what tells it from the other roots of its chart or its deployer.
    pub fn short_name(&self) -> Text {
        match self {
            RootId::Folder(folder) | RootId::Chart { folder, .. } => folder.clone(),
            RootId::Deployer { object, .. } => format!("{}/{}", object.kind, object.name).into(),
        }
    }

    /// Whether a baseline's `name` may mean this root, or another of its chart or its deployer.
    pub fn may_be_called(&self, name: &str) -> bool {
        let short = self.short_name();
        let mut starts = [format!("{short}["), format!("{short} (")].into_iter();
        name == short || starts.any(|start| name.starts_with(&start))
    }

    pub fn values(&self) -> Option<&ValuesFrom> {
        match self {
            RootId::Chart { values, .. } => Some(values),
            _ => None,
        }
    }

    pub fn is_a_deployer(&self) -> bool {
        matches!(self, RootId::Deployer { .. })
    }

    /// Whether it is a chart with one of the values files near it, which may or may not be deployed like that.
    pub fn is_one_of_several(&self) -> bool {
        matches!(self.values(), Some(ValuesFrom::File(_)))
    }

    /// The folder, if it is a root only because nothing is known to deploy that.
    pub fn undeployed_folder(&self) -> Option<&Text> {
        match self {
            RootId::Folder(folder)
            | RootId::Chart {
                folder,
                values: ValuesFrom::Defaults | ValuesFrom::File(_),
            } => Some(folder),
            _ => None,
        }
    }
}
