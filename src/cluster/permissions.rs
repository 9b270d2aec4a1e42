//! Names each permission that the API server refuses, in the log and in a metric.

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use super::connection::is_status;

pub type MissingPermissions = Family<[(&'static str, String); 2], Gauge>;

#[derive(Clone)]
pub struct Permissions(pub MissingPermissions);

impl Permissions {
    /// Passes `result` on. `resource` is as `kubectl auth can-i` takes it: `deployments.apps`, or `secrets/NAME` for a permission on one object.
    pub fn note<T>(&self, verb: &str, resource: &str, result: kube::Result<T>) -> kube::Result<T> {
        self.note_outcome(verb, resource, result.as_ref().err());
        result
    }

    /// `error` is `None` if the request succeeded.
    pub fn note_outcome(&self, verb: &str, resource: &str, error: Option<&kube::Error>) {
        let labels = [("resource", resource.to_owned()), ("verb", verb.to_owned())];
        match error {
            Some(error) if is_status(error, 403) => {
                let was_missing = self.0.get_or_create(&labels).set(1) == 1;
                if !was_missing {
                    tracing::error!(verb, resource, %error, "a permission is missing");
                }
            }
            // Any other answer of the API server shows that the request was permitted.
            None | Some(kube::Error::Api(_)) => {
                self.0.remove(&labels);
            }
            Some(_) => {}
        }
    }
}
