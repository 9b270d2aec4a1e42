//! Names each permission that the API server refuses, in the log and in a metric.

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use super::connection::is_status;

pub type MissingPermissions = Family<[(&'static str, String); 2], Gauge>;

#[derive(Clone)]
pub struct Permissions(pub MissingPermissions);

impl Permissions {
    /// Passes `result` on. `resource` is as RBAC errors name it, such as `deployments.apps`.
    pub fn note<T>(&self, verb: &str, resource: &str, result: kube::Result<T>) -> kube::Result<T> {
        let labels = [("resource", resource.to_owned()), ("verb", verb.to_owned())];
        match &result {
            Err(error) if is_status(error, 403) => {
                let was_missing = self.0.get_or_create(&labels).set(1) == 1;
                if !was_missing {
                    tracing::error!(verb, resource, %error, "a permission is missing");
                }
            }
            // Any other answer of the API server shows that the request was permitted.
            Ok(_) | Err(kube::Error::Api(_)) => {
                self.0.remove(&labels);
            }
            Err(_) => {}
        }
        result
    }
}
