//! The HTTP handlers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use kube::core::admission::{AdmissionReview, META_API_VERSION_V1, META_KIND};
use tokio::sync::Semaphore;

use super::reviewer::Reviewer;
use super::tls::Tls;
use crate::admission::write::Request;
use crate::model::raw::RawObject;

/// A review holds two objects of up to 3 MiB each.
const MAX_BODY: usize = 8 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
const MOST_AT_ONCE: usize = 128;
const QUEUE_TIMEOUT: Duration = Duration::from_millis(400);

type Refusal = (StatusCode, String);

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
    let (parts, body) = request.into_parts();
    let reviewed = async {
        let busy = |_| {
            (
                StatusCode::TOO_MANY_REQUESTS,
                format!("{MOST_AT_ONCE} reviews are under way already"),
            )
        };
        let _slot = tokio::time::timeout(QUEUE_TIMEOUT, app.slots.acquire())
            .await
            .map_err(busy)?;
        let request = parse(&read_body(&parts.headers, body).await?)?;
        Ok::<_, Refusal>(Json(app.reviewer.review(&request).await.into_review()).into_response())
    };
    let mut response = reviewed.await.unwrap_or_else(|(status, why)| {
        app.reviewer.metrics.bad_requests.inc();
        tracing::warn!(status = status.as_u16(), why, "refused a request");
        // The API server retries a 429 that says when to.
        let retry =
            (status == StatusCode::TOO_MANY_REQUESTS).then_some([(header::RETRY_AFTER, "1")]);
        (status, retry, why + "\n").into_response()
    });
    // The API server keeps its connections for as long as it may, so ask it to move to another replica.
    if app.draining.load(Ordering::Relaxed) {
        response
            .headers_mut()
            .insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

async fn read_body(headers: &HeaderMap, body: Body) -> Result<Bytes, Refusal> {
    let text = |name| {
        headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default()
    };
    let too_large = || {
        (
            StatusCode::PAYLOAD_TOO_LARGE,
            format!(
                "the body is larger than the limit of {} MiB",
                MAX_BODY >> 20
            ),
        )
    };
    if !text(header::CONTENT_TYPE)
        .split(';')
        .next()
        .is_some_and(|media| media.trim().eq_ignore_ascii_case("application/json"))
    {
        return Err((
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "the Content-Type must be application/json".into(),
        ));
    }
    // A client that is already sending cannot read an early answer, so only one that asked first, or a hopeless one, gets it.
    let refused_from = if headers.contains_key(header::EXPECT) {
        MAX_BODY
    } else {
        2 * MAX_BODY
    };
    if text(header::CONTENT_LENGTH)
        .parse()
        .is_ok_and(|length: usize| length > refused_from)
    {
        return Err(too_large());
    }
    match tokio::time::timeout(BODY_TIMEOUT, Limited::new(body, 2 * MAX_BODY).collect()).await {
        Ok(Ok(body)) => Some(body.to_bytes())
            .filter(|body| body.len() <= MAX_BODY)
            .ok_or_else(too_large),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(error)) => Err((
            StatusCode::BAD_REQUEST,
            format!("cannot read the body: {error}"),
        )),
        Err(_) => Err((
            StatusCode::REQUEST_TIMEOUT,
            format!(
                "the body did not arrive within {} s",
                BODY_TIMEOUT.as_secs()
            ),
        )),
    }
}

fn parse(body: &[u8]) -> Result<Request, Refusal> {
    let malformed = |why: &dyn std::fmt::Display| {
        (
            StatusCode::BAD_REQUEST,
            format!("not an {META_KIND} of {META_API_VERSION_V1}: {why}"),
        )
    };
    let text = std::str::from_utf8(body).map_err(|error| malformed(&error))?;
    let review: AdmissionReview<RawObject> =
        serde_json::from_str(text).map_err(|error| malformed(&error))?;
    if review.types.api_version != META_API_VERSION_V1 || review.types.kind != META_KIND {
        return Err(malformed(&"it has another apiVersion or kind"));
    }
    review
        .try_into()
        .map_err(|_| malformed(&"it has no request"))
}

async fn ready(State(app): State<Arc<App>>) -> (StatusCode, &'static str) {
    let obstacles = [
        (app.draining.load(Ordering::Relaxed), "shutting down\n"),
        (
            !app.reviewer.cache.is_ready(),
            "the cluster's state is still being read\n",
        ),
        (
            app.tls.acceptor().is_none(),
            "there is no certificate yet\n",
        ),
    ];
    obstacles
        .into_iter()
        .find(|(holds, _)| *holds)
        .map_or((StatusCode::OK, "ok\n"), |(_, why)| {
            (StatusCode::SERVICE_UNAVAILABLE, why)
        })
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
