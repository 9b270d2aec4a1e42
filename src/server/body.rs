//! Reads a request's body, within bounds on its size, its time, and the bytes of all the reviews that are under way.

use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::TryStreamExt;
use kube::core::admission::{META_API_VERSION_V1, META_KIND};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

/// A review holds two objects of up to 3 MiB each.
const MAX_BODY: usize = 8 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
/// Each connection may hold this much, so that large reviews never keep out one of the usual size.
const OWN_BYTES: usize = 64 << 10;
/// What all reviews together may hold beyond that.
const SHARED_BYTES: usize = 32 << 20;
const WAIT_FOR_ROOM: Duration = Duration::from_millis(400);

/// Why a request is not reviewed at all.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("other large reviews hold the {} MiB that are set aside for them", SHARED_BYTES >> 20)]
    Busy,
    #[error("the Content-Type must be application/json")]
    NotJson,
    #[error("the body is larger than the limit of {} MiB", MAX_BODY >> 20)]
    TooLarge,
    #[error("the body did not arrive within {} s", BODY_TIMEOUT.as_secs())]
    TooSlow,
    #[error("cannot read the body: {0}")]
    Unreadable(axum::Error),
    #[error("not an {META_KIND} of {META_API_VERSION_V1}: {0}")]
    NotAReview(axum::BoxError),
}

impl Refusal {
    pub fn status(&self) -> StatusCode {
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

pub struct BodyReader {
    /// One permit for each byte.
    room: Semaphore,
}

/// A body's part of the shared bytes, until this is dropped.
pub type Room<'a> = Option<SemaphorePermit<'a>>;

impl Default for BodyReader {
    fn default() -> Self {
        BodyReader {
            room: Semaphore::new(SHARED_BYTES),
        }
    }
}

impl BodyReader {
    pub async fn read(
        &self,
        headers: &HeaderMap,
        body: Body,
    ) -> Result<(Vec<u8>, Room<'_>), Refusal> {
        check_headers(headers)?;
        timeout(BODY_TIMEOUT, self.collect(body))
            .await
            .map_err(|_| Refusal::TooSlow)?
    }

    /// Room is taken as the bytes arrive, so a client that only announces a large body takes none.
    async fn collect(&self, body: Body) -> Result<(Vec<u8>, Room<'_>), Refusal> {
        let mut chunks = body.into_data_stream();
        let mut kept = Ok((Vec::new(), Room::default()));
        let mut length = 0;
        // A body that is refused is still read, and dropped, so that its client gets to read the answer.
        while length <= 2 * MAX_BODY
            && let Some(chunk) = chunks.try_next().await.map_err(Refusal::Unreadable)?
        {
            length += chunk.len();
            if length > MAX_BODY {
                kept = Err(Refusal::TooLarge);
            }
            let Ok((bytes, room)) = &mut kept else {
                continue;
            };
            if length > OWN_BYTES {
                let Ok(Ok(permit)) =
                    timeout(WAIT_FOR_ROOM, self.room.acquire_many(chunk.len() as u32)).await
                else {
                    kept = Err(Refusal::Busy);
                    continue;
                };
                match room {
                    Some(held) => held.merge(permit),
                    None => *room = Some(permit),
                }
            }
            bytes.extend_from_slice(&chunk);
        }
        kept
    }
}

fn check_headers(headers: &HeaderMap) -> Result<(), Refusal> {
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
    Ok(())
}
