//! Accepts connections and serves HTTP on them, with a bound on every wait.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use socket2::{Domain, Socket, Type};
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::{sleep, timeout};

use super::connections::{Connections, LastUse, MOST_CONNECTIONS};
use super::tls::Tls;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// This also closes idle connections. It outlasts the API server's own 90 s, so that the client closes first.
const HEADER_TIMEOUT: Duration = Duration::from_secs(100);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);
/// hyper's own bound, for each of the connections, would add up to 400 MB.
const READ_BUFFER: usize = 64 << 10;
/// rustls would read a record in steps of 4 KiB, with a system call for each.
const TLS_RECORD: usize = 17 << 10;

/// Listens on every address of both families, or of IPv4 alone where the kernel has no IPv6.
pub fn on_every_address(port: u16) -> io::Result<TcpListener> {
    let (socket, any) = match Socket::new(Domain::IPV6, Type::STREAM, None) {
        Ok(socket) => {
            socket.set_only_v6(false)?;
            (socket, IpAddr::from(Ipv6Addr::UNSPECIFIED))
        }
        Err(_) => (
            Socket::new(Domain::IPV4, Type::STREAM, None)?,
            Ipv4Addr::UNSPECIFIED.into(),
        ),
    };
    listen(socket, (any, port).into())
}

pub fn on(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    listen(socket, address)
}

/// With the usual backlog of 128, each client past it in a burst would wait a second to connect.
fn listen(socket: Socket, address: SocketAddr) -> io::Result<TcpListener> {
    socket.set_nonblocking(true)?;
    let socket = TcpSocket::from_std_stream(socket.into());
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(MOST_CONNECTIONS as u32)
}

/// Serves until `stop` completes, then lets the requests under way finish.
pub async fn serve(
    listener: TcpListener,
    tls: Option<Arc<Tls>>,
    router: Router,
    stop: impl Future<Output = ()>,
) {
    let graceful = GracefulShutdown::new();
    let mut connections = Connections::default();
    let accepting = async {
        loop {
            let (stream, peer) = match listener.accept().await {
                Ok(accepted) => accepted,
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    // The usual cause is a limit on open files that is lower than ours on connections.
                    connections.close_the_idlest();
                    sleep(Duration::from_millis(10)).await;
                    continue;
                }
            };
            let last_use = LastUse::now();
            let served = serve_connection(
                stream,
                tls.clone(),
                router.clone(),
                graceful.watcher(),
                last_use.clone(),
            );
            let task = tokio::spawn(async move {
                if let Err(error) = served.await {
                    tracing::debug!(%peer, %error, "a connection failed");
                }
            });
            connections.add(last_use, task.abort_handle());
        }
    };
    tokio::select! {
        () = accepting => {}
        () = stop => {}
    }
    drop(listener);
    if timeout(DRAIN_TIMEOUT, graceful.shutdown()).await.is_err() {
        tracing::warn!("some connections did not drain in time");
    }
}

async fn serve_connection(
    stream: TcpStream,
    tls: Option<Arc<Tls>>,
    router: Router,
    watcher: Watcher,
    last_use: LastUse,
) -> anyhow::Result<()> {
    stream.set_nodelay(true)?;
    let Some(tls) = tls else {
        return serve_http(stream, router, watcher, last_use).await;
    };
    let acceptor = tls.acceptor().context("there is no certificate yet")?;
    let stream = BufReader::with_capacity(TLS_RECORD, stream);
    let stream = timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)).await??;
    serve_http(stream, router, watcher, last_use).await
}

async fn serve_http(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    router: Router,
    watcher: Watcher,
    last_use: LastUse,
) -> anyhow::Result<()> {
    let routes = TowerToHyperService::new(router);
    let service = service_fn(move |request| {
        last_use.renew();
        routes.call(request)
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_buf_size(READ_BUFFER)
        .serve_connection(TokioIo::new(stream), service);
    Ok(watcher.watch(connection).await?)
}
