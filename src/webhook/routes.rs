//! The HTTP handlers.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use kube::core::admission::{AdmissionReview, META_API_VERSION_V1, META_KIND};

use super::reviewer::Reviewer;
use super::write::Request;
use crate::cluster::raw::Raw;

/// A review holds two objects of up to 3 MiB each.
const MAX_BODY: usize = 8 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

type Refusal = (StatusCode, String);

pub fn admission(reviewer: Arc<Reviewer>) -> Router {
    Router::new().route("/validate", post(validate)).with_state(reviewer)
}

pub fn health(reviewer: Arc<Reviewer>) -> Router {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .with_state(reviewer)
}

async fn validate(State(reviewer): State<Arc<Reviewer>>, request: axum::extract::Request) -> Response {
    let (parts, body) = request.into_parts();
    match read_body(&parts.headers, body).await.and_then(|body| parse(&body)) {
        Ok(request) => Json(reviewer.review(&request).await.into_review()).into_response(),
        Err((status, why)) => {
            reviewer.metrics.bad_requests.inc();
            tracing::warn!(status = status.as_u16(), why, "refused a request");
            (status, why + "\n").into_response()
        }
    }
}

async fn read_body(headers: &HeaderMap, body: Body) -> Result<Bytes, Refusal> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than the limit of {} MiB", MAX_BODY >> 20));
    if !text(header::CONTENT_TYPE).split(';').next().is_some_and(|media| media.trim().eq_ignore_ascii_case("application/json")) {
        return Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, "the Content-Type must be application/json".into()));
    }
    // A client that is already sending cannot read an early answer, so only one that asked first, or a hopeless one, gets it.
    let refused_from = if headers.contains_key(header::EXPECT) { MAX_BODY } else { 2 * MAX_BODY };
    if text(header::CONTENT_LENGTH).parse().is_ok_and(|length: usize| length > refused_from) {
        return Err(too_large());
    }
    match tokio::time::timeout(BODY_TIMEOUT, Limited::new(body, 2 * MAX_BODY).collect()).await {
        Ok(Ok(body)) => Some(body.to_bytes()).filter(|body| body.len() <= MAX_BODY).ok_or_else(too_large),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(error)) => Err((StatusCode::BAD_REQUEST, format!("cannot read the body: {error}"))),
        Err(_) => Err((StatusCode::REQUEST_TIMEOUT, format!("the body did not arrive within {} s", BODY_TIMEOUT.as_secs()))),
    }
}

fn parse(body: &[u8]) -> Result<Request, Refusal> {
    let malformed =
        |why: &dyn std::fmt::Display| (StatusCode::BAD_REQUEST, format!("not an {META_KIND} of {META_API_VERSION_V1}: {why}"));
    let text = std::str::from_utf8(body).map_err(|error| malformed(&error))?;
    let review: AdmissionReview<Raw> = serde_json::from_str(text).map_err(|error| malformed(&error))?;
    if review.types.api_version != META_API_VERSION_V1 || review.types.kind != META_KIND {
        return Err(malformed(&"it has another apiVersion or kind"));
    }
    review.try_into().map_err(|_| malformed(&"it has no request"))
}

async fn ready(State(reviewer): State<Arc<Reviewer>>) -> (StatusCode, &'static str) {
    if reviewer.cache.0.read().is_ready() {
        (StatusCode::OK, "ok\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "the cluster's state is still being read\n")
    }
}

async fn metrics(State(reviewer): State<Arc<Reviewer>>) -> Result<impl IntoResponse, StatusCode> {
    let text = reviewer.metrics.encode().map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
