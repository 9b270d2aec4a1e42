//! Recognises the controllers whose job it is to scale workloads.

const NAMES: [&str; 4] = [
    "keda",
    "flagger",
    "argo-rollouts",
    "kube-controller-manager",
];

/// Each has its name built in, so a longer one such as `keda-demo` is someone else's.
pub fn is_their_field_manager(name: &str) -> bool {
    NAMES.contains(&name) || ["keda-operator", "rollouts-controller"].contains(&name)
}

/// Whoever installs one names its account, as in `prod-flagger` or `keda-operator`.
pub fn is_their_user(user: &str) -> bool {
    // A service account's namespace says nothing about its job.
    let account = user.rsplit(':').next().unwrap_or(user);
    let words = format!("-{}-", account.replace('.', "-"));
    let names_one = NAMES
        .iter()
        .any(|name| words.contains(&format!("-{name}-")));
    (user.starts_with("system:") && names_one)
        || user.starts_with("system:serviceaccount:kube-system:")
}
