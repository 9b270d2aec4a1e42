//! The fields of the view that custom rules read, and their types.

use super::types::{STRING, Type};

/// A field at the top of one of the view's three variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ViewField {
    Kind,
    Name,
    Labels,
    MinReplicas,
    MaxReplicas,
    Metrics,
    Triggers,
    Behavior,
    WorkloadKind,
    WorkloadName,
    WorkloadLabels,
    Containers,
    NamespaceName,
    NamespaceLabels,
}

pub const AUTOSCALER: &str = "autoscaler";
pub const WORKLOAD: &str = "workload";
pub const NAMESPACE: &str = "namespaceObject";
pub const VARIABLES: [&str; 3] = [AUTOSCALER, WORKLOAD, NAMESPACE];

impl ViewField {
    pub const ALL: [ViewField; 14] = [
        Self::Kind,
        Self::Name,
        Self::Labels,
        Self::MinReplicas,
        Self::MaxReplicas,
        Self::Metrics,
        Self::Triggers,
        Self::Behavior,
        Self::WorkloadKind,
        Self::WorkloadName,
        Self::WorkloadLabels,
        Self::Containers,
        Self::NamespaceName,
        Self::NamespaceLabels,
    ];

    pub fn of_variable(variable: &str) -> impl Iterator<Item = ViewField> {
        Self::ALL
            .into_iter()
            .filter(move |field| field.variable() == variable)
    }

    pub fn variable(self) -> &'static str {
        match self {
            Self::WorkloadKind | Self::WorkloadName | Self::WorkloadLabels | Self::Containers => {
                WORKLOAD
            }
            Self::NamespaceName | Self::NamespaceLabels => NAMESPACE,
            _ => AUTOSCALER,
        }
    }

    pub fn key(self) -> &'static str {
        match self {
            Self::Kind | Self::WorkloadKind => "kind",
            Self::Name | Self::WorkloadName | Self::NamespaceName => "name",
            Self::Labels | Self::WorkloadLabels | Self::NamespaceLabels => "labels",
            Self::MinReplicas => "minReplicas",
            Self::MaxReplicas => "maxReplicas",
            Self::Metrics => "metrics",
            Self::Triggers => "triggers",
            Self::Behavior => "behavior",
            Self::Containers => "containers",
        }
    }

    /// `autoscaler.minReplicas`
    pub fn path(self) -> String {
        format!("{}.{}", self.variable(), self.key())
    }

    /// Its type, if no list or map has more than `items` items.
    pub fn type_with(self, items: u64) -> Type {
        match self {
            Self::Kind
            | Self::Name
            | Self::WorkloadKind
            | Self::WorkloadName
            | Self::NamespaceName => STRING,
            Self::Labels | Self::WorkloadLabels | Self::NamespaceLabels => Type::map(items, STRING),
            Self::MinReplicas | Self::MaxReplicas => Type::Number,
            Self::Metrics => Type::list(items, metric()),
            Self::Triggers => Type::list(items, trigger(items)),
            Self::Behavior => Type::Object(vec![
                ("scaleUp", scaling(items)),
                ("scaleDown", scaling(items)),
            ]),
            Self::Containers => Type::list(items, container(items)),
        }
    }
}

fn metric() -> Type {
    let target = || {
        let fields = vec![
            ("type", STRING),
            ("averageUtilization", Type::Number),
            ("averageValue", Type::Number),
            ("value", Type::Number),
        ];
        ("target", Type::Object(fields))
    };
    let named = || {
        Type::Object(vec![
            ("metric", Type::Object(vec![("name", STRING)])),
            target(),
        ])
    };
    Type::Object(vec![
        ("type", STRING),
        ("resource", Type::Object(vec![("name", STRING), target()])),
        (
            "containerResource",
            Type::Object(vec![("name", STRING), ("container", STRING), target()]),
        ),
        ("pods", named()),
        ("object", named()),
        ("external", named()),
    ])
}

fn trigger(items: u64) -> Type {
    Type::Object(vec![
        ("type", STRING),
        ("metricType", STRING),
        ("threshold", Type::Number),
        ("activationThreshold", Type::Number),
        ("hosts", Type::list(items, STRING)),
    ])
}

fn scaling(items: u64) -> Type {
    let policy = vec![
        ("type", STRING),
        ("value", Type::Number),
        ("periodSeconds", Type::Number),
    ];
    Type::Object(vec![
        ("stabilizationWindowSeconds", Type::Number),
        ("selectPolicy", STRING),
        ("tolerance", Type::Number),
        ("policies", Type::list(items, Type::Object(policy))),
    ])
}

fn container(items: u64) -> Type {
    Type::Object(vec![
        ("name", STRING),
        ("requests", Type::map(items, Type::Number)),
        ("limits", Type::map(items, Type::Number)),
    ])
}
