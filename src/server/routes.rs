//! The HTTP handlers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use jiff::SignedDuration;
use kube::core::admission::{AdmissionReview, META_API_VERSION_V1, META_KIND};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::reviewer::Reviewer;
use super::tls::Tls;
use crate::admission::write::Request;
use crate::model::raw::RawObject;

/// A review holds two objects of up to 3 MiB each.
const MAX_BODY: usize = 8 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
/// The chart's `timeoutSeconds`, for a client that sends no `timeout`.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3);
/// The most that a webhook configuration can allow.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(30);
const REPLY_MARGIN: Duration = Duration::from_millis(500);
const MOST_AT_ONCE: usize = 128;
const QUEUE_TIMEOUT: Duration = Duration::from_millis(400);

/// Why a request is not reviewed at all.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("{MOST_AT_ONCE} reviews are under way already")]
    Busy,
    #[error("the Content-Type must be application/json")]
    NotJson,
    #[error("the body is larger than the limit of {} MiB", MAX_BODY >> 20)]
    TooLarge,
    #[error("the body did not arrive within {} s", BODY_TIMEOUT.as_secs())]
    TooSlow,
    #[error("cannot read the body: {0}")]
    Unreadable(axum::BoxError),
    #[error("not an {META_KIND} of {META_API_VERSION_V1}: {0}")]
    NotAReview(axum::BoxError),
}

impl Refusal {
    fn status(&self) -> StatusCode {
        match self {
            Refusal::Busy => StatusCode::TOO_MANY_REQUESTS,
            Refusal::NotJson => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Refusal::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Refusal::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Refusal::Unreadable(_) | Refusal::NotAReview(_) => StatusCode::BAD_REQUEST,
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.status(), format!("{self}\n")).into_response();
        // The API server retries a 429 that says when to.
        if let Refusal::Busy = self {
            response
                .headers_mut()
                .insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}

pub struct App {
    reviewer: Arc<Reviewer>,
    tls: Arc<Tls>,
    slots: Semaphore,
    pub draining: AtomicBool,
}

impl App {
    pub fn new(reviewer: Arc<Reviewer>, tls: Arc<Tls>) -> App {
        App {
            reviewer,
            tls,
            slots: Semaphore::new(MOST_AT_ONCE),
            draining: AtomicBool::new(false),
        }
    }
}

pub fn admission(app: Arc<App>) -> Router {
    Router::new()
        .route("/validate", post(validate))
        .with_state(app)
}

pub fn health(app: Arc<App>) -> Router {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .with_state(app)
}

async fn validate(State(app): State<Arc<App>>, request: axum::extract::Request) -> Response {
    let mut response = review(&app, request).await.unwrap_or_else(|refusal| {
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

async fn review(app: &App, request: axum::extract::Request) -> Result<Response, Refusal> {
    let deadline = Instant::now() + time_allowed(request.uri().query());
    let Ok(_slot) = timeout(QUEUE_TIMEOUT, app.slots.acquire()).await else {
        return Err(Refusal::Busy);
    };
    let (parts, body) = request.into_parts();
    let request = parse(&read_body(&parts.headers, body).await?)?;
    let response = app.reviewer.review(&request, deadline).await;
    Ok(Json(response.into_review()).into_response())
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

async fn read_body(headers: &HeaderMap, body: Body) -> Result<Bytes, Refusal> {
    let header_text = |name| {
        headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default()
    };
    let media_type = header_text(header::CONTENT_TYPE)
        .split(';')
        .next()
        .unwrap_or_default();
    if !media_type.trim().eq_ignore_ascii_case("application/json") {
        return Err(Refusal::NotJson);
    }
    // A client that is already sending cannot read an early answer. So only one that asked first, or whose body is far too
    // large, is refused before the body is read.
    let refused_from = if headers.contains_key(header::EXPECT) {
        MAX_BODY
    } else {
        2 * MAX_BODY
    };
    if header_text(header::CONTENT_LENGTH)
        .parse()
        .is_ok_and(|length: usize| length > refused_from)
    {
        return Err(Refusal::TooLarge);
    }
    let body = match timeout(BODY_TIMEOUT, Limited::new(body, 2 * MAX_BODY).collect()).await {
        Ok(Ok(body)) => body.to_bytes(),
        Ok(Err(error)) if error.is::<LengthLimitError>() => return Err(Refusal::TooLarge),
        Ok(Err(error)) => return Err(Refusal::Unreadable(error)),
        Err(_) => return Err(Refusal::TooSlow),
    };
    if body.len() > MAX_BODY {
        return Err(Refusal::TooLarge);
    }
    Ok(body)
}

fn parse(body: &[u8]) -> Result<Request, Refusal> {
    let text = std::str::from_utf8(body).map_err(|error| Refusal::NotAReview(error.into()))?;
    let review: AdmissionReview<RawObject> =
        serde_json::from_str(text).map_err(|error| Refusal::NotAReview(error.into()))?;
    if review.types.api_version != META_API_VERSION_V1 || review.types.kind != META_KIND {
        return Err(Refusal::NotAReview(
            "it has another apiVersion or kind".into(),
        ));
    }
    review
        .try_into()
        .map_err(|_| Refusal::NotAReview("it has no request".into()))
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
        .set(reviewer.cache.age().as_secs() as i64);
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
