//! What workloads at their maximums are charged to a ResourceQuota.

use std::sync::Arc;

use super::totals::QuotaTotal;
use super::view::View;
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::namespace::{Charge, Quota};
use crate::model::object::Typed;
use crate::model::selector::Selector;

impl View<'_> {
    /// What one scale target is charged. `None` if the quota does not count it.
    pub fn quota_share(&self, quota: Typed<Quota>, id: &Id) -> Option<QuotaTotal> {
        if id.namespace != quota.id().namespace || kinds::JOB.is(id) || kinds::CRON_JOB.is(id) {
            return None;
        }
        let target = self.scale_target(id);
        let (_, template) = target.template()?;
        let replicas = i128::from(target.most_replicas()?);
        let pod = self.effective_pod(&id.namespace, template);
        if !quota.covers(&pod) {
            return None;
        }
        let charges = quota.hard.0.iter().filter_map(|(key, _)| {
            let each = Charge::of(key)?.for_pod(&pod);
            Some((key.clone(), i128::from(each.0) * replicas))
        });
        Some(QuotaTotal(charges.collect()))
    }

    /// What all the scale targets of the quota's namespace are charged.
    pub fn quota_total(&self, quota: &Id) -> Arc<QuotaTotal> {
        self.total(
            |known| &known.quotas,
            quota,
            &|view| view.selected(&quota.namespace, &Selector::default()),
            &|view, id| view.quota_share(view.get(quota)?, id),
        )
    }
}
