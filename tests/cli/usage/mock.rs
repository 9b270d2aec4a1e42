//! A mock Prometheus, for what a real one cannot be made to do.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use reqwest::Url;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::support::certificates::Certificates;

#[derive(Clone, Debug)]
pub struct Request {
    /// Such as `POST /api/v1/query_range HTTP/1.1`.
    pub line: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub form: BTreeMap<String, String>,
}

/// A status and a body. `None` hangs up.
pub type Answer = Option<(u16, String)>;

/// Answers one request at a time on loopback, and records each.
pub struct Mock {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    /// Speaks HTTPS if it is given certificates.
    pub fn start(
        certificates: Option<&Certificates>,
        answer: impl Fn(&Request) -> Answer + Send + 'static,
    ) -> Self {
        let tls = certificates.map(tls_config);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!(
            "{}://{}",
            if tls.is_some() { "https" } else { "http" },
            listener.local_addr().unwrap()
        );
        let mock = Self {
            url,
            requests: Arc::default(),
        };
        let requests = mock.requests.clone();
        thread::spawn(move || {
            let answer = |request: Request| {
                requests.lock().push(request.clone());
                answer(&request)
            };
            for stream in listener.incoming().flatten() {
                // A client may refuse the certificate, or be killed half way.
                let _ = match &tls {
                    Some(tls) => exchange(
                        StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), stream),
                        answer,
                    ),
                    None => exchange(stream, answer),
                };
            }
        });
        mock
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().clone()
    }
}

fn tls_config(files: &Certificates) -> Arc<ServerConfig> {
    #[allow(deprecated, reason = "ring is the only provider in the build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap();
    let cert = CertificateDer::from_pem_file(&files.cert).unwrap();
    let key = PrivateKeyDer::from_pem_file(&files.key).unwrap();
    Arc::new(
        builder
            .with_no_client_auth()
            .with_single_cert(vec![cert], key)
            .unwrap(),
    )
}

fn exchange(mut stream: impl Read + Write, answer: impl Fn(Request) -> Answer) -> io::Result<()> {
    let mut reader = BufReader::new(&mut stream);
    let head = reader
        .by_ref()
        .lines()
        .take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    let head = head.collect::<io::Result<Vec<_>>>()?;
    let Some((line, headers)) = head.split_first() else {
        return Ok(());
    };
    let headers = headers.iter().filter_map(|header| header.split_once(": "));
    let headers: BTreeMap<_, _> = headers
        .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        .collect();
    let mut body = vec![
        0;
        headers
            .get("content-length")
            .map_or(0, |length| length.parse().unwrap())
    ];
    reader.read_exact(&mut body)?;
    let form = Url::parse(&format!("form:?{}", String::from_utf8_lossy(&body)))
        .unwrap()
        .query_pairs()
        .into_owned()
        .collect();
    let Some((status, body)) = answer(Request {
        line: line.clone(),
        headers,
        form,
    }) else {
        return Ok(());
    };
    stream.write_all(
        format!(
            "HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        )
        .as_bytes(),
    )?;
    stream.flush()
}
