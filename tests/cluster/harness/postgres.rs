//! A real PostgreSQL on loopback, and as much of a client as it takes to hold a connection.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::cluster::free_ports;
use super::serial::run_alone;
use crate::support::process::{Process, Scratch};
use crate::support::tools::{run, tool};
use crate::support::wait::wait_until;

const NOBODY: u32 = 65534;

/// Stopped on drop.
pub struct Postgres {
    pub port: u16,
    server: Process,
    _folder: Scratch,
}

impl Postgres {
    /// It has a role `app`, which is no superuser. `None` is a skip.
    pub fn start(args: &[&str]) -> Option<Self> {
        run_alone();
        let mut programs = tool("postgres")?
            .canonicalize()
            .unwrap()
            .parent()?
            .to_owned();
        let folder = Scratch::create();
        // PostgreSQL refuses to run as root, and another user may not be able to reach root's checkout.
        let is_root = folder.path().metadata().unwrap().uid() == 0;
        if is_root {
            chown(folder.path(), Some(NOBODY), None).unwrap();
            if programs.with_file_name("conda-meta").exists() {
                let copy = folder.path().join("programs");
                run(Command::new("cp")
                    .arg("-a")
                    .arg(programs.parent()?)
                    .arg(&copy));
                programs = copy.join("bin");
            }
        }
        let command = |name: &str| {
            let mut command = Command::new(programs.join(name));
            command
                .current_dir(folder.path())
                .env_clear()
                .env("PGDATA", "data");
            if is_root {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        run(command("initdb").args(["--auth=trust", "--username=postgres", "--no-sync"]));
        let [port] = free_ports();
        let address = ["-h", "127.0.0.1", "-p", &port.to_string()];
        let mut server = Process::spawn(
            command("postgres")
                .args(address)
                .args(["-k", ""])
                .args(args),
        );
        wait_until("PostgreSQL takes connections", || {
            server.assert_running();
            let created = command("createuser")
                .args(address)
                .args(["--username=postgres", "app"])
                .output()
                .unwrap();
            created
                .status
                .success()
                .then_some(())
                .ok_or_else(|| format!("{created:?}"))
        });
        Some(Self {
            port,
            server,
            _folder: folder,
        })
    }

    /// A session of `app` that is ready for a query, or the server's refusal.
    pub fn connect(&self) -> Result<TcpStream, String> {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let startup = b"\0\x03\0\0user\0app\0database\0postgres\0\0";
        let length = (startup.len() as u32 + 4).to_be_bytes();
        stream.write_all(&[&length[..], startup].concat()).unwrap();
        loop {
            let mut header = [0; 5];
            stream.read_exact(&mut header).unwrap();
            let [kind, length @ ..] = header;
            let mut body = vec![0; u32::from_be_bytes(length) as usize - 4];
            stream.read_exact(&mut body).unwrap();
            match kind {
                b'Z' => return Ok(stream),
                b'E' => return Err(String::from_utf8_lossy(&body).replace('\0', " ")),
                _ => {}
            }
        }
    }
}

impl Drop for Postgres {
    /// A kill would leave its shared memory behind.
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.server.terminate();
            self.server.wait_for_exit();
        }
    }
}
