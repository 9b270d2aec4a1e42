//! Clients that hold connections or memory keep no review out.

use std::io::Write;
use std::net::TcpStream;
use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use super::*;
use crate::support::certificates::client_trusting;
use crate::support::wait::{wait_for, wait_until};

const MIB: usize = 1 << 20;

fn connect(url: &str) -> TcpStream {
    TcpStream::connect(url.split_once("//").unwrap().1).unwrap()
}

/// Announces a body of 7 MiB, and sends only so many bytes of it.
fn stalled_body(server: &Server, bytes: usize) -> impl Sized + use<> {
    let mut roots = RootCertStore::empty();
    roots
        .add(CertificateDer::from_pem_slice(&server.ca_pem).unwrap())
        .unwrap();
    #[allow(deprecated, reason = "ring is the only provider in the build")]
    let config =
        ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = config
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let tls = ClientConnection::new(Arc::new(config), "127.0.0.1".try_into().unwrap()).unwrap();
    let mut stream = StreamOwned::new(tls, connect(&server.url));
    let headers = format!(
        "POST /validate HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n",
        7 * MIB
    );
    stream
        .write_all((headers + &" ".repeat(bytes)).as_bytes())
        .unwrap();
    stream.flush().unwrap();
    stream
}

/// The status of a review with so many spaces after it, on a new connection.
fn status_of_a_review(server: &Server, padding: usize) -> u16 {
    let body = review(&create(&api_hpa())).to_string() + &" ".repeat(padding);
    let request = client_trusting(&server.ca_pem).post(format!("{}/validate", server.url));
    request
        .header("content-type", "application/json")
        .body(body)
        .send()
        .unwrap()
        .status()
        .as_u16()
}

#[test]
fn idle_connections_make_way_and_are_logged() {
    rlimit::increase_nofile_limit(4096).unwrap();
    for is_health in [true, false] {
        let Webhook(server) = Webhook::start(&[api()], "", &[]);
        let url = if is_health {
            &server.health_url
        } else {
            &server.url
        };
        // A connection with no handshake is closed after 5 s, so a busy machine may need several tries to have enough open at once.
        let _idle = wait_until("too many are open", || {
            let idle: Vec<_> = (0..1100).map(|_| connect(url)).collect();
            // Connections are accepted in order, so after this all of those have been.
            let _ = client_trusting(&server.ca_pem)
                .get(format!("{url}/healthz"))
                .send();
            match server.logged("too many connections: closing those that have been idle longest")[..]
            {
                [] => Err(server.logs()),
                _ => Ok(idle),
            }
        });
        assert_eq!(status_of_a_review(&server, 0), 200);
        let health = client_trusting(&server.ca_pem)
            .get(format!("{}/healthz", server.health_url))
            .send();
        assert!(health.unwrap().status().is_success());
    }
}

#[test]
fn slow_bodies_keep_no_review_out() {
    let Webhook(server) = Webhook::start(&[api()], "", &[]);
    let _slow: Vec<_> = (0..200).map(|_| stalled_body(&server, 10)).collect();
    assert_eq!(
        [0, MIB].map(|padding| status_of_a_review(&server, padding)),
        [200, 200]
    );
    server.wait_for_log(&["the body did not arrive"]);
}

#[test]
fn large_reviews_share_a_bound_in_bytes_that_a_usual_one_does_not_need() {
    let Webhook(server) = Webhook::start(&[api()], "", &[]);
    let mut large: Vec<_> = (0..4).map(|_| stalled_body(&server, 6 * MIB)).collect();
    wait_for("a further large one is refused", 429, || {
        // The review may overtake this body, which is then the one that is refused.
        large.push(stalled_body(&server, 6 * MIB));
        status_of_a_review(&server, 4 * MIB)
    });
    assert_eq!(status_of_a_review(&server, 0), 200);
    drop(large);
    wait_for("their room is free again", 200, || {
        status_of_a_review(&server, 4 * MIB)
    });
}
