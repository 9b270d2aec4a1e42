//! A TriggerAuthentication, and what a trigger needs of one. Only the names of parameters are kept, and no Secret is read.

use crate::text::Text;

/// A TriggerAuthentication or a ClusterTriggerAuthentication.
#[derive(Clone, Debug, PartialEq)]
pub struct Authentication {
    /// Its parameters, with `podIdentity` and `podIdentity=PROVIDER` if it has one. `None` if they come from a file.
    pub gives: Option<Vec<Text>>,
}

/// A trigger's `authenticationRef`.
#[derive(Clone, Debug, PartialEq)]
pub struct AuthenticationRef {
    pub name: Text,
    pub is_cluster_wide: bool,
    /// The scaler's conditions that the trigger's own metadata does not settle.
    pub needs: Vec<Need>,
}

/// It is broken by a TriggerAuthentication that gives all of `given`, and none of `one_of`.
#[derive(Clone, Debug, PartialEq)]
pub struct Need {
    pub given: Vec<Text>,
    pub one_of: Vec<Text>,
    /// What is wrong then, as in `gives no username`.
    pub problem: Text,
    pub help: Text,
}

impl AuthenticationRef {
    pub fn first_unmet(&self, gives: &[Text]) -> Option<&Need> {
        self.needs.iter().find(|need| {
            need.given.iter().all(|it| gives.contains(it))
                && !need.one_of.iter().any(|it| gives.contains(it))
        })
    }
}
