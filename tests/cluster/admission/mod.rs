//! The webhook behind a real kube-apiserver, driven by real kubectl.

use crate::support::objects::USES;

mod catalogue;
mod custom_rules;
mod exemptions;
mod gitops;
mod ownership;
mod pairs;
mod pools;
mod promises;
mod recovery;
mod references;
mod start_up;

const CONTAINER_RESOURCES: &str = "/spec/template/spec/containers/0/resources";
const IMAGE: &str = "/spec/template/spec/containers/0/image";
const MAX_REPLICAS: &str = "/spec/maxReplicas";
const TARGET: &str = "/spec/metrics/0/resource/target/averageUtilization";
const WINDOW: &str = "/spec/behavior/scaleDown/stabilizationWindowSeconds";
