//! The HTTP handlers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use jiff::SignedDuration;
use kube::core::admission::{META_API_VERSION_V1, META_KIND};
use serde::{Deserialize, Serialize};

use super::body::{BodyReader, Refusal};
use super::reviewer::Reviewer;
use super::tls::Tls;
use crate::admission::reply::response;
use crate::admission::request::parse::Request;
use crate::text::Text;

/// The chart's `timeoutSeconds`, for a client that sends no `timeout`.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3);
/// The most that a webhook configuration can allow.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(30);
const REPLY_MARGIN: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReceivedReview {
    api_version: Text,
    kind: Text,
    request: Option<Request>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AnsweredReview {
    api_version: &'static str,
    kind: &'static str,
    response: response::Response,
}

pub struct App {
    reviewer: Arc<Reviewer>,
    tls: Arc<Tls>,
    bodies: BodyReader,
    pub draining: AtomicBool,
}

impl App {
    pub fn new(reviewer: Arc<Reviewer>, tls: Arc<Tls>) -> App {
        App {
            reviewer,
            tls,
            bodies: BodyReader::default(),
            draining: AtomicBool::new(false),
        }
    }
}

pub fn admission(app: Arc<App>) -> Router {
    Router::new()
        .route(
            "/validate",
            post(|State(app), request| respond(app, request, false)),
        )
        .route(
            "/mutate",
            post(|State(app), request| respond(app, request, true)),
        )
        .with_state(app)
}

pub fn health(app: Arc<App>) -> Router {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .with_state(app)
}

async fn respond(app: Arc<App>, request: axum::extract::Request, may_be_patched: bool) -> Response {
    let mut response = review(&app, request, may_be_patched)
        .await
        .unwrap_or_else(|refusal| {
            app.reviewer.metrics.bad_requests.inc();
            tracing::warn!(status = refusal.status().as_u16(), why = %refusal, "refused a request");
            refusal.into_response()
        });
    // The API server keeps its connections for as long as it may, so ask it to move to another replica.
    if app.draining.load(Ordering::Relaxed) {
        response
            .headers_mut()
            .insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

async fn review(
    app: &App,
    request: axum::extract::Request,
    may_be_patched: bool,
) -> Result<Response, Refusal> {
    let deadline = Instant::now() + time_allowed(request.uri().query());
    let (parts, body) = request.into_parts();
    let (body, _room) = app.bodies.read(&parts.headers, body).await?;
    let mut request = Request {
        may_be_patched,
        ..parse(body)?
    };
    let review = AnsweredReview {
        api_version: META_API_VERSION_V1,
        kind: META_KIND,
        response: app.reviewer.review(&mut request, deadline).await,
    };
    Ok(Json(review).into_response())
}

/// How long a review may take, so that its answer arrives within the `timeout` that the API server puts in the query.
fn time_allowed(query: Option<&str>) -> Duration {
    let mut parameters = query.unwrap_or_default().split('&');
    let timeout = parameters.find_map(|parameter| {
        parameter
            .strip_prefix("timeout=")?
            .parse::<SignedDuration>()
            .ok()
    });
    let timeout = match timeout {
        Some(timeout) if timeout.is_positive() => timeout.unsigned_abs().min(LONGEST_TIMEOUT),
        _ => DEFAULT_TIMEOUT,
    };
    timeout - REPLY_MARGIN.min(timeout / 4)
}

fn parse(body: Vec<u8>) -> Result<Request, Refusal> {
    let text = std::str::from_utf8(&body).map_err(|error| Refusal::NotAReview(error.into()))?;
    let review: ReceivedReview =
        serde_json::from_str(text).map_err(|error| Refusal::NotAReview(error.into()))?;
    if review.api_version != META_API_VERSION_V1 || review.kind != META_KIND {
        return Err(Refusal::NotAReview(
            "it has another apiVersion or kind".into(),
        ));
    }
    review
        .request
        .ok_or_else(|| Refusal::NotAReview("it has no request".into()))
}

async fn ready(State(app): State<Arc<App>>) -> (StatusCode, &'static str) {
    let obstacle = if app.draining.load(Ordering::Relaxed) {
        "shutting down\n"
    } else if !app.reviewer.cache.is_ready() {
        "the cluster's state is still being read\n"
    } else if app.tls.acceptor().is_none() {
        "there is no certificate yet\n"
    } else {
        return (StatusCode::OK, "ok\n");
    };
    (StatusCode::SERVICE_UNAVAILABLE, obstacle)
}

async fn metrics(State(app): State<Arc<App>>) -> Result<impl IntoResponse, StatusCode> {
    let reviewer = &app.reviewer;
    reviewer
        .metrics
        .enforcing
        .set(reviewer.policy().enforces().into());
    reviewer
        .metrics
        .cache_age
        .set(reviewer.cache.age().as_secs_f64().ceil() as i64);
    let text = reviewer
        .metrics
        .encode()
        .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok((
        [(
            header::CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )],
        text,
    ))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_deadline_follows_the_timeout_in_the_query() {
        for (query, milliseconds) in [
            (Some("timeout=10s"), 9500),
            (Some("a=b&timeout=1s"), 750),
            (Some("timeout=1m0s"), 29_500),
            (Some("timeout=-1s"), 2500),
            (Some("timeout=soon"), 2500),
            (None, 2500),
        ] {
            assert_eq!(
                super::time_allowed(query).as_millis(),
                milliseconds,
                "{query:?}"
            );
        }
    }
}
