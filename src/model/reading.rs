//! What sort of number a metric is. That decides whether it should be divided among the pods.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    /// The work that is waiting, such as a queue's length.
    Backlog,
    /// The number of replicas that is wanted.
    Replicas,
    Average,
    Quantile,
    Ratio,
    Unknown,
}

impl Reading {
    /// What the words of a metric's name say, as in `queue_messages_ready` or `latency_p95`.
    pub fn of_name(name: &str) -> Reading {
        let name = name.to_lowercase();
        let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).collect();
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
        if has(&["p50", "p75", "p90", "p95", "p99", "p999"]) {
            return Reading::Quantile;
        }
        if has(&["ratio"]) {
            return Reading::Ratio;
        }
        let is_of_something_else = has(&[
            "age",
            "avg",
            "average",
            "consumers",
            "duration",
            "latency",
            "ms",
            "oldest",
            "per",
            "percent",
            "rate",
            "seconds",
            "time",
            "total",
            "usage",
            "utilization",
        ]);
        let is_waiting_work = has(&["backlog", "lag", "undelivered"])
            || (has(&["queue"]) && has(&["depth", "length", "messages", "size"]))
            || name.contains("messagesvisible")
            || name.contains("messages_visible");
        if is_waiting_work && !is_of_something_else {
            Reading::Backlog
        } else {
            Reading::Unknown
        }
    }
}
