//! Generated applications: a Deployment, an HPA, a Service and a ConfigMap each, and every tenth with a fault.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::process::Scratch;

/// One for each core check.
#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    NoRequest,
    Unreachable,
    ShortWindow,
    Rival,
    OverBudget,
}

impl Fault {
    pub const ALL: [Self; 5] = [
        Self::NoRequest,
        Self::Unreachable,
        Self::ShortWindow,
        Self::Rival,
        Self::OverBudget,
    ];

    /// Every tenth number has one, of each kind in turn.
    pub fn of(number: usize) -> Option<Self> {
        (number % 10 == 9).then(|| Self::ALL[number / 10 % Self::ALL.len()])
    }

    pub fn rule(self) -> &'static str {
        match self {
            Self::NoRequest => "cpu-request-missing",
            Self::Unreachable => "target-unreachable",
            Self::ShortWindow => "scale-down-stabilization-short",
            Self::Rival => "autoscaler-conflict",
            Self::OverBudget => "budget-exceeded",
        }
    }
}

#[derive(Clone)]
pub struct App {
    pub name: String,
    pub namespace: String,
    pub fault: Option<Fault>,
    pub release: usize,
    pub max_replicas: u32,
    shares_budget: bool,
}

impl App {
    fn metadata(&self) -> Value {
        json!({"name": self.name, "namespace": self.namespace, "labels": {"app": self.name}})
    }

    pub fn deployment(&self) -> Value {
        let name = &self.name;
        let env: Vec<_> = (0..12)
            .map(|n| json!({"name": format!("OPTION_{n}"), "value": format!("value-{n}")}))
            .collect();
        let resources = match self.fault {
            Some(Fault::NoRequest) => {
                json!({"requests": {"memory": "256Mi"}, "limits": {"memory": "512Mi"}})
            }
            _ => {
                json!({"requests": {"cpu": "500m", "memory": "256Mi"}, "limits": {"cpu": "600m", "memory": "512Mi"}})
            }
        };
        let container = json!({
            "name": "app",
            "image": format!("example/{name}:1.0.{}", self.release),
            "ports": [{"containerPort": 8080}],
            "env": env,
            "resources": resources,
            "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}, "periodSeconds": 5},
            "livenessProbe": {"httpGet": {"path": "/live", "port": 8080}, "periodSeconds": 10},
        });
        let template =
            json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}});
        let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": template});
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": self.metadata(), "spec": spec})
    }

    pub fn hpa(&self) -> Value {
        let unless = |fault, faulty, sound| {
            if self.fault == Some(fault) {
                faulty
            } else {
                sound
            }
        };
        let mut metadata = self.metadata();
        metadata["annotations"] = json!({"scaleguard.dev/max-replicas": "10"});
        if self.shares_budget {
            metadata["annotations"]["scaleguard.dev/uses"] = json!("shared-db=2");
        }
        let target = json!({"type": "Utilization", "averageUtilization": unless(Fault::Unreachable, 115, 60)});
        let spec = json!({
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": self.name},
            "minReplicas": 2,
            "maxReplicas": unless(Fault::OverBudget, 20, self.max_replicas),
            "metrics": [{"type": "Resource", "resource": {"name": "cpu", "target": target}}],
            "behavior": {"scaleDown": {"stabilizationWindowSeconds": unless(Fault::ShortWindow, 10, 300)}},
        });
        json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": metadata, "spec": spec})
    }

    /// A second HPA with the same target.
    pub fn rival(&self) -> Value {
        let mut hpa = self.hpa();
        hpa["metadata"]["name"] = json!(format!("{}-rival", self.name));
        hpa
    }

    /// The Deployment and its HPAs.
    pub fn scaling_objects(&self) -> Vec<Value> {
        [self.deployment(), self.hpa()]
            .into_iter()
            .chain((self.fault == Some(Fault::Rival)).then(|| self.rival()))
            .collect()
    }

    pub fn yaml(&self) -> String {
        let service = json!({"selector": {"app": self.name}, "ports": [{"name": "http", "port": 80, "targetPort": 8080}]});
        let settings =
            json!({"log-level": "info", "features": "search,checkout,reviews", "timeout": "30s"});
        let mut objects = self.scaling_objects();
        objects.push(json!({"apiVersion": "v1", "kind": "Service", "metadata": self.metadata(), "spec": service}));
        objects.push(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": self.metadata(), "data": settings}));
        objects.iter().map(document).collect()
    }
}

fn document(object: &Value) -> String {
    format!("---\n{}", serde_saphyr::to_string(object).unwrap())
}

#[derive(Clone, Copy)]
pub struct Fleet {
    pub size: usize,
    pub per_namespace: usize,
    /// Whether every application claims from one DownstreamBudget, which has room for all.
    pub shares_budget: bool,
}

/// Manifests on disk, removed on drop.
pub struct Manifests {
    pub path: PathBuf,
    _folder: Scratch,
}

impl Fleet {
    pub fn of(size: usize) -> Self {
        Self {
            size,
            per_namespace: 50,
            shares_budget: false,
        }
    }

    pub fn app(&self, number: usize) -> App {
        App {
            name: format!("app-{number:05}"),
            namespace: format!("team-{:03}", number / self.per_namespace),
            fault: Fault::of(number),
            release: 0,
            max_replicas: 6,
            shares_budget: self.shares_budget,
        }
    }

    pub fn apps(&self) -> impl Iterator<Item = App> {
        (0..self.size).map(|number| self.app(number))
    }

    pub fn faults(&self) -> usize {
        (0..self.size).filter_map(Fault::of).count()
    }

    /// One file for each application, in a folder for each namespace.
    pub fn write(&self) -> Manifests {
        let folder = Scratch::create();
        for app in self.apps() {
            let namespace = folder.path().join(&app.namespace);
            fs::create_dir_all(&namespace).unwrap();
            fs::write(namespace.join(format!("{}.yaml", app.name)), app.yaml()).unwrap();
        }
        if self.shares_budget {
            let budget = json!({
                "apiVersion": "scaleguard.dev/v1alpha1",
                "kind": "DownstreamBudget",
                "metadata": {"name": "shared-db"},
                "spec": {"capacity": self.size * 100, "unit": "connections"},
            });
            fs::write(folder.path().join("budget.yaml"), document(&budget)).unwrap();
        }
        Manifests {
            path: folder.path().to_owned(),
            _folder: folder,
        }
    }

    /// As many applications as fill one file of this many bytes.
    pub fn write_stream(bytes: usize) -> (Self, Manifests) {
        let mut fleet = Self::of(0);
        let mut text = String::new();
        let folder = Scratch::create();
        while text.len() < bytes {
            text += &fleet.app(fleet.size).yaml();
            fleet.size += 1;
        }
        let path = folder.path().join("stream.yaml");
        fs::write(&path, text).unwrap();
        (
            fleet,
            Manifests {
                path,
                _folder: folder,
            },
        )
    }
}
