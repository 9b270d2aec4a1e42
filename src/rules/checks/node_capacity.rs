//! The nodes cannot hold the pods.

use crate::index::IndexKey;
use crate::model::effective_pod::EffectivePod;
use crate::model::quantity::Milli;
use crate::model::scheduling::Node;
use crate::model::{Replicas, kinds};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("node-capacity"),
    severity: Severity::Warning,
    summary: "One pod fits no node, or the maximum does not fit and nothing adds nodes",
    page: r#"
More replicas create no capacity: the extra pods stay Pending. The rule takes the nodes that the pod's selector, required affinity
and tolerations allow, as if they were empty, so what it reports is certain and it misses a cluster that is merely full.
Cluster Autoscaler (its Deployment or status ConfigMap) and Karpenter (its Deployment, a NodePool or its nodes) are signs that nodes can grow.
Worse: more replicas are without a place.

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
    params: &[],
    symptom_of: &["quantity-suspicious"],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

/// What one pod takes of a node, by resource.
fn needs<'a>(effective_pod: &EffectivePod<'a>) -> Vec<(&'a str, Milli)> {
    let named = effective_pod.pod.containers.iter().flat_map(|container| {
        container
            .resources
            .requests
            .0
            .iter()
            .chain(&container.resources.limits.0)
    });
    let resources: std::collections::BTreeSet<_> = named
        .map(|(name, _)| name.as_str())
        .chain(["cpu", "memory"])
        .collect();
    resources
        .into_iter()
        .filter_map(|name| {
            Some((
                name,
                effective_pod
                    .pod_request(name)
                    .filter(|amount| amount.0 > 0)?,
            ))
        })
        .chain([("pods", Milli(1000))])
        .collect()
}

/// How many pods fit on an empty `node`, and the need that limits them. A node that omits a standard resource is not limited by it.
fn room<'a>(node: &Node, needs: &[(&'a str, Milli)]) -> Option<(Replicas, (&'a str, Milli))> {
    let has = |name: &str| {
        node.allocatable
            .get(name)
            .or(name.contains('/').then_some(Milli(0)))
    };
    needs
        .iter()
        .filter_map(|need| Some((has(need.0)?.0 / need.1.0, *need)))
        .min()
}

fn check<'a>(
    cx: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    reporter: &mut Reporter,
) {
    let nodes = cx.view.objects(&IndexKey::All {
        kind: kinds::NODE.name.into(),
        namespace: Text::default(),
    });
    if nodes.is_empty() {
        return reporter.unchecked(Text::new_static("no nodes are known"));
    }
    let Some(pods) = reporter.pods(resolved) else {
        return;
    };
    let (needs, mut total, mut eligible) = (needs(&pods.effective_pod), 0 as Replicas, Vec::new());
    for node in nodes
        .into_iter()
        .filter_map(Typed::<Node>::of)
        .filter(|node| pods.effective_pod.pod.placement.allows(node))
    {
        let Some((fit, need)) = room(&node, &needs) else {
            return;
        };
        total = total.saturating_add(fit);
        if total >= autoscaler.max {
            return;
        }
        eligible.push((need, node.allocatable.get(need.0).unwrap_or_default()));
    }
    let (id, nodes_grow) = (
        &resolved.target.id,
        cx.view.at_most(&IndexKey::AddingNodes) > 0,
    );
    let template_at = |label| {
        FieldRef::new(
            pods.workload,
            pods.effective_pod.pod.at("spec/containers"),
            label,
        )
    };
    let max_at = FieldRef::new(
        autoscaler.object,
        autoscaler.max_at.pointer(),
        format!("{total} fit"),
    );
    let finding = match eligible.iter().max() {
        Some(((resource, wanted), has)) if total == 0 => {
            let message = format!(
                "a pod of {id} requests {} of {resource}, but the nodes that it may run on have at most {}",
                wanted.of(resource),
                has.of(resource)
            );
            reporter
                .report(
                    template_at("fits no node"),
                    message,
                    format!(
                        "request less than {}, or add larger nodes",
                        has.of(resource)
                    ),
                )
                .add_related([max_at])
        }
        _ if nodes_grow => return,
        None => reporter
            .report(
                template_at("may run on no node"),
                format!("the pods of {id} may run on none of the nodes"),
                "check its nodeSelector, affinity and tolerations",
            )
            .add_related([max_at]),
        Some(_) => {
            let message = format!(
                "even empty, the {} that {id} may run on hold {total} of its {} replicas, and nothing adds nodes",
                text::count(eligible.len(), "node"),
                autoscaler.max
            );
            reporter
                .report(
                    max_at,
                    message,
                    format!(
                        "add nodes or a node autoscaler, or set {} to {total} or less",
                        autoscaler.max_at.name()
                    ),
                )
                .add_related([template_at("the pods' size")])
        }
    };
    finding.magnitude(autoscaler.max - total);
}
