//! A loopback TCP relay. It stands in for the Service, and for a slow or broken network to the API server.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// TLS hides which connections are watches, but only on those does an answer come this long after the request.
const WATCH_SILENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
struct State {
    closed: AtomicBool,
    refusing: AtomicBool,
    stalling: AtomicBool,
    stalled: AtomicUsize,
    /// The connections that were opened before this carry no more answers.
    silenced_at: Mutex<Option<Instant>>,
    delay: Mutex<Duration>,
}

pub struct Relay {
    pub address: SocketAddr,
    state: Arc<State>,
}

impl Relay {
    /// `choose` names the backend of each new connection.
    pub fn start(mut choose: impl FnMut() -> Option<SocketAddr> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self {
            address: listener.local_addr().unwrap(),
            state: Arc::default(),
        };
        let state = relay.state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if state.closed.load(SeqCst) {
                    break;
                }
                if state.refusing.load(SeqCst) {
                    continue;
                }
                if let Some(backend) = choose().and_then(|address| TcpStream::connect(address).ok())
                {
                    join(client, backend, state.clone());
                }
            }
        });
        relay
    }

    pub fn refuse_connections(&self, refusing: bool) {
        self.state.refusing.store(refusing, SeqCst);
    }

    /// Withholds every event of the open watches from now on. Other requests still pass.
    pub fn stall_watches(&self) {
        thread::sleep(WATCH_SILENCE);
        self.state.stalling.store(true, SeqCst);
    }

    /// As when a load balancer forgets them: no open connection is closed, and none answers again. New ones work.
    pub fn silence_open_connections(&self) {
        *self.state.silenced_at.lock() = Some(Instant::now());
    }

    /// Holds back everything that the backend sends until this long after the client last spoke.
    pub fn delay_answers(&self, delay: Duration) {
        *self.state.delay.lock() = delay;
    }

    /// How many watches have had an event withheld.
    pub fn stalled_watches(&self) -> usize {
        self.state.stalled.load(SeqCst)
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.state.closed.store(true, SeqCst);
        // Wakes the listener.
        let _ = TcpStream::connect(self.address);
    }
}

fn join(client: TcpStream, backend: TcpStream, state: Arc<State>) {
    let opened = Instant::now();
    let asked = Arc::new(Mutex::new(Instant::now()));
    let asking = asked.clone();
    forward(&client, &backend, move || *asking.lock() = Instant::now());
    forward(&backend, &client, move || {
        let waited = asked.lock().elapsed();
        let delay = state.delay.lock().saturating_sub(waited);
        thread::sleep(delay);
        let is_silenced = state.silenced_at.lock().is_some_and(|at| opened < at);
        if is_silenced || (state.stalling.load(SeqCst) && waited >= WATCH_SILENCE) {
            state.stalled.fetch_add(1, SeqCst);
            while !state.closed.load(SeqCst) {
                thread::sleep(Duration::from_millis(100));
            }
        }
    });
}

fn forward(from: &TcpStream, to: &TcpStream, before_each_write: impl Fn() + Send + 'static) {
    let mut from = from.try_clone().unwrap();
    let mut to = to.try_clone().unwrap();
    let _ = to.set_nodelay(true);
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            before_each_write();
            if to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Write);
    });
}
