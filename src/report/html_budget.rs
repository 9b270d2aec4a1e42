//! A budget as a stacked bar of its consumers.

use super::fleet::SummaryIn;
use crate::budgets::summary::Remark;
use crate::text::{self, count, html};

/// The style sheet has this many colours. Smaller consumers share one part of the bar.
const COLOURS: usize = 7;

pub fn bar(SummaryIn { summary, roots }: &SummaryIn) -> String {
    let counted: Vec<_> = summary
        .consumers
        .iter()
        .filter_map(|consumer| Some((consumer.object.to_string(), consumer.demand?)))
        .collect();
    let (largest, rest) = counted.split_at(counted.len().min(COLOURS));
    let mut parts: Vec<_> = largest
        .iter()
        .enumerate()
        .map(|(colour, (name, demand))| (format!("c{colour}"), name.clone(), *demand))
        .collect();
    if !rest.is_empty() {
        parts.push((
            "rest".into(),
            count(rest.len(), "other"),
            rest.iter()
                .map(|(_, demand)| *demand)
                .fold(0, i128::saturating_add),
        ));
    }

    let whole = summary.claimed.max(summary.claimable).max(1) as f64;
    let percent = |amount: i128| format!("{:.2}%", amount as f64 * 100.0 / whole);
    let mut bar = String::new();
    let mut legend = String::new();
    for (class, name, demand) in parts {
        let label = html(&format!("{name}: {demand}"));
        bar += &format!(
            "<span class=\"{class}\" style=\"width:{}\" title=\"{label}\"></span>",
            percent(demand)
        );
        legend += &format!("<span><i class=\"{class}\"></i>{label}</span>");
    }
    let uncounted = summary
        .consumers
        .iter()
        .filter(|consumer| consumer.demand.is_none());
    let uncounted: Vec<_> = uncounted
        .map(|consumer| consumer.object.to_string())
        .collect();
    if !uncounted.is_empty() {
        legend += &format!(
            "<span class=\"warning\">Not counted: {}</span>",
            html(&text::first_few(&uncounted))
        );
    }
    let place = if roots.is_empty() {
        String::new()
    } else {
        format!(" <small>in {}</small>", html(&text::first_few(roots)))
    };
    let remark = |Remark { text, is_a_problem }| {
        let class = if is_a_problem {
            " class=\"warning\""
        } else {
            ""
        };
        format!("<span{class}>{}</span>", html(&text))
    };
    let remarks: Vec<_> = summary.remarks().into_iter().map(remark).collect();
    format!(
        "<h3><span class=\"{}\">{}</span>{place}</h3>\n<div class=\"bar\">{bar}<em style=\"width:{}\"><small>limit {}</small></em></div><p class=\"legend\">{legend}</p><p>{}</p>\n",
        if summary.is_overspent() {
            "error"
        } else {
            "fine"
        },
        html(&summary.heading()),
        percent(summary.claimable),
        summary.claimable,
        remarks.join("<br>")
    )
}
