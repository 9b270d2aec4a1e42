//! The nodes cannot hold the pods.

use std::collections::BTreeSet;

use crate::index::IndexKey;
use crate::model::effective_pod::EffectivePod;
use crate::model::id::Id;
use crate::model::quantity::Milli;
use crate::model::scheduling::Node;
use crate::model::{Replicas, kinds};
use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::maximum_at;

pub static RULE: Rule = Rule {
    id: Text::new_static("node-capacity"),
    severity: Severity::Warning,
    summary: "One pod fits no node, or the maximum does not fit and nothing adds nodes",
    page: r#"
More replicas do not create capacity: pods that fit on no node stay Pending. In the bad example,
the only node has 1930m of CPU. That holds 3 pods of 500m, but the maximum is 6.

The rule counts the nodes that the pod's `nodeSelector`, required affinity and tolerations allow,
and treats them as empty. So a shortage that it reports is certain, but it misses a cluster that
is merely full of other pods.

If something adds nodes, the rule reports only a pod that is too large for every node. It
recognizes Cluster Autoscaler by its Deployment or status ConfigMap, and Karpenter by its
Deployment, a NodePool or its nodes.

An existing finding counts as worse when more replicas are left without a node.

Bad:
```yaml
apiVersion: v1
kind: Node
metadata: {name: n1}
status: {allocatable: {cpu: 1930m, memory: 16Gi, pods: 110}}
```

Good:
```yaml
apiVersion: v1
kind: Node
metadata: {name: n1}
status: {allocatable: {cpu: 8, memory: 16Gi, pods: 110}}
```
"#,
    symptom_of: &["quantity-suspicious"],
    needs: &[Fact::MaxReplicas, Fact::Resources],
    reads: &[&kinds::NODE, &kinds::NODE_POOL, &kinds::AUTOSCALER_STATUS],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

/// How much of one resource a pod takes on a node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Request<'a> {
    resource: &'a str,
    amount: Milli,
}

/// How many pods fit on an empty node.
struct NodeFit<'a> {
    pods: Replicas,
    /// The request for the resource that runs out first.
    limited_by: Request<'a>,
    /// How much of that resource the node has.
    allocatable: Milli,
}

fn check(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let nodes = cx.view.objects(&IndexKey::All {
        kind: kinds::NODE.name.into(),
        namespace: Text::default(),
    });
    if nodes.is_empty() {
        return reporter.needs_cluster(Text::new_static("no nodes are known"));
    }
    let Some(pods) = reporter.pods(resolved) else {
        return;
    };

    let requests = requests_of(&pods.effective_pod);
    let mut fits = Vec::new();
    let mut total: Replicas = 0;
    for node in nodes.into_iter().filter_map(Typed::<Node>::of) {
        if !pods.effective_pod.pod.placement.allows(&node) {
            continue;
        }
        // A node that states no limit may hold any number of pods.
        let Some(fit) = fit_on(&node, &requests) else {
            return;
        };
        total = total.saturating_add(fit.pods);
        if total >= autoscaler.max {
            return;
        }
        fits.push(fit);
    }

    let shortage = Shortage {
        workload: &resolved.target.id,
        pods,
        autoscaler,
        replicas_that_fit: total,
    };
    let largest = fits
        .iter()
        .max_by_key(|fit| (fit.limited_by, fit.allocatable));
    // More nodes of the same size would not help, so this is reported even if something adds nodes.
    if total == 0
        && let Some(largest) = largest
    {
        return shortage.report_pod_too_large(largest, reporter);
    }
    if cx.view.count_upper_bound(&IndexKey::AddingNodes) > 0 {
        return;
    }
    if fits.is_empty() {
        shortage.report_no_node_allowed(reporter);
    } else {
        shortage.report_too_few_nodes(fits.len(), reporter);
    }
}

/// All that one pod takes on a node, including one of the node's `pods`.
fn requests_of<'a>(effective_pod: &EffectivePod<'a>) -> Vec<Request<'a>> {
    let mut resources = BTreeSet::from(["cpu", "memory"]);
    for container in &effective_pod.pod.containers {
        for amounts in [&container.resources.requests, &container.resources.limits] {
            resources.extend(amounts.0.iter().map(|(name, _)| name.as_str()));
        }
    }
    let mut requests = vec![Request {
        resource: "pods",
        amount: Milli(1000),
    }];
    for resource in resources {
        if let Some(amount) = effective_pod.pod_request(resource)
            && amount.0 > 0
        {
            requests.push(Request { resource, amount });
        }
    }
    requests
}

/// `None` if the node states no amount for any of the resources.
fn fit_on<'a>(node: &Node, requests: &[Request<'a>]) -> Option<NodeFit<'a>> {
    let by_resource = requests.iter().filter_map(|request| {
        let allocatable = allocatable(node, request.resource)?;
        Some(NodeFit {
            pods: allocatable.0 / request.amount.0,
            limited_by: *request,
            allocatable,
        })
    });
    by_resource.min_by_key(|fit| (fit.pods, fit.limited_by))
}

/// A node that omits an extended resource, such as `nvidia.com/gpu`, has none. One that omits a standard resource is not limited by it.
fn allocatable(node: &Node, resource: &str) -> Option<Milli> {
    match node.allocatable.get(resource) {
        None if resource.contains('/') => Some(Milli(0)),
        stated => stated,
    }
}

/// A workload whose maximum replicas do not fit on the nodes.
struct Shortage<'a> {
    workload: &'a Id,
    pods: &'a Pods<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    replicas_that_fit: Replicas,
}

impl Shortage<'_> {
    fn report_pod_too_large(&self, largest: &NodeFit, reporter: &mut Reporter) {
        let Request { resource, amount } = largest.limited_by;
        let allocatable = largest.allocatable.of(resource);
        let message = format!(
            "a pod of {} requests {} of {resource}, but the nodes that it may run on have at most {allocatable}",
            self.workload,
            amount.of(resource)
        );
        let help = format!("request less than {allocatable}, or add larger nodes");
        reporter
            .report(self.containers_at("fits no node"), message, help)
            .magnitude(self.replicas_left_over())
            .add_related([self.maximum_at()]);
    }

    fn report_no_node_allowed(&self, reporter: &mut Reporter) {
        let message = format!("the pods of {} may run on none of the nodes", self.workload);
        let help = "check its nodeSelector, affinity and tolerations";
        reporter
            .report(self.containers_at("may run on no node"), message, help)
            .magnitude(self.replicas_left_over())
            .add_related([self.maximum_at()]);
    }

    fn report_too_few_nodes(&self, nodes: usize, reporter: &mut Reporter) {
        let fit = self.replicas_that_fit;
        let message = format!(
            "even empty, the {} that {} may run on hold {fit} of its {} replicas, and nothing adds nodes",
            text::count(nodes, "node"),
            self.workload,
            self.autoscaler.max
        );
        let help = format!(
            "add nodes or a node autoscaler, or set {} to {fit} or less",
            self.autoscaler.max_at.name()
        );
        reporter
            .report(self.maximum_at(), message, help)
            .magnitude(self.replicas_left_over())
            .add_related([self.containers_at("the pods' size")]);
    }

    fn replicas_left_over(&self) -> Replicas {
        self.autoscaler.max - self.replicas_that_fit
    }

    fn maximum_at(&self) -> FieldRef {
        maximum_at(self.autoscaler, format!("{} fit", self.replicas_that_fit))
    }

    fn containers_at(&self, label: &str) -> FieldRef {
        self.pods.template_at("spec/containers", label)
    }
}
