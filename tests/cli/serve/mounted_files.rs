//! One server and its mounted files, with no cluster.

use std::fs;
use std::path::Path;

use reqwest::blocking::Client;
use reqwest::{Certificate, Identity};

use crate::support::binary::scaleguard;
use crate::support::certificates::{Certificates, client_trusting};
use crate::support::objects::deployment;
use crate::support::process::Scratch;
use crate::support::reload::{
    hpa_with_window, marked_policy, mount, policy, wait_for_marked_policy,
};
use crate::support::review::review_of;
use crate::support::server::Server;
use crate::support::wait::wait_for;

/// A new CA, a certificate that it signed, and that one's key, in PEM.
fn issue() -> [String; 3] {
    let folder = Scratch::create();
    let Certificates { ca, cert, key } = Certificates::write(folder.path());
    [ca, cert, key].map(|file| fs::read_to_string(file).unwrap())
}

fn mount_certificate(folder: &Path, [ca, certificate, key]: &[String; 3]) {
    mount(
        &folder.join("tls"),
        &[("ca.crt", ca), ("tls.crt", certificate), ("tls.key", key)],
    );
}

fn serve(folder: &Path, args: &[&str]) -> Server {
    mount_certificate(folder, &issue());
    fs::write(
        folder.join("objects.json"),
        deployment("default", "probe").to_string(),
    )
    .unwrap();
    let mut command = scaleguard();
    command.current_dir(folder).args([
        "serve",
        "--listen=127.0.0.1:0",
        "--health-listen=127.0.0.1:0",
        "--objects=objects.json",
    ]);
    command
        .args(["--tls-cert=tls/tls.crt", "--tls-key=tls/tls.key"])
        .args(args);
    let server = Server::spawn(&mut command, &folder.join("tls/ca.crt"));
    server.wait_until_ready();
    server
}

fn answers(server: &Server, client: &Client) -> bool {
    let sent = client
        .post(format!("{}/validate", server.url))
        .json(&review_of(&hpa_with_window(300)))
        .send();
    sent.is_ok_and(|response| response.status().is_success())
}

#[test]
fn a_policy_reloads_through_a_symlink_swap_and_a_bad_one_is_not_used() {
    let folder = Scratch::create();
    let mount_policy =
        |policy: &str| mount(&folder.path().join("policy"), &[("policy.yaml", policy)]);
    mount_policy(&policy(60));
    let server = serve(folder.path(), &["--policy=policy/policy.yaml"]);
    let admits = || server.review(&review_of(&hpa_with_window(90)))["response"]["allowed"] == true;
    let failed = || server.metric(r#"reload_failed{file="policy"}"#);
    assert!(admits());

    mount_policy(&marked_policy(120));
    wait_for_marked_policy(&server);
    assert!(!admits());

    mount_policy(&policy(60).replace("minSeconds", "minSecs"));
    wait_for("the failure shows", 1, failed);
    assert!(!admits());

    mount_policy(&format!("{}mode: warn\n", policy(120)));
    wait_for("the failure clears", 0, failed);
    assert!(admits());
    wait_for("the mode shows", 0, || server.metric("enforcing"));
}

#[test]
fn a_certificate_reloads_through_a_symlink_swap_and_a_bad_one_is_not_used() {
    let folder = Scratch::create();
    let server = serve(folder.path(), &[]);
    let failed = || server.metric(r#"reload_failed{file="certificate"}"#);
    let is_served = |[ca, ..]: &[String; 3]| answers(&server, &client_trusting(ca.as_bytes()));
    let second = issue();
    let third = issue();
    assert!(!is_served(&second));

    mount_certificate(folder.path(), &second);
    wait_for("a second certificate is loaded", 2, || {
        server.logged("serving a new certificate").len()
    });
    assert!(is_served(&second));

    mount_certificate(
        folder.path(),
        &[third[0].clone(), third[1].clone(), second[2].clone()],
    );
    wait_for("the wrong key shows", 1, failed);
    assert!(is_served(&second));

    mount_certificate(folder.path(), &third);
    wait_for("the failure clears", 0, failed);
    assert!(is_served(&third));
}

#[test]
fn a_client_ca_admits_only_clients_that_it_signed() {
    let folder = Scratch::create();
    let trusted = issue();
    fs::write(folder.path().join("clients.crt"), &trusted[0]).unwrap();
    let server = serve(folder.path(), &["--client-ca=clients.crt"]);
    let presenting = |[_, certificate, key]: &[String; 3]| {
        let identity = Identity::from_pem(format!("{certificate}{key}").as_bytes()).unwrap();
        Client::builder()
            .tls_certs_only([Certificate::from_pem(&server.ca_pem).unwrap()])
            .no_proxy()
            .identity(identity)
            .build()
            .unwrap()
    };
    assert!(answers(&server, &presenting(&trusted)));
    assert!(!answers(&server, &presenting(&issue())));
    assert!(!answers(&server, &server.client));
}

#[test]
fn sigterm_makes_it_unready_while_it_still_serves_and_then_it_exits_cleanly() {
    let folder = Scratch::create();
    let mut server = serve(folder.path(), &["--shutdown-delay=5s"]);
    server.process.terminate();
    wait_for("it is unready", Some(503), || {
        server.health("/readyz").err()?.status().map(u16::from)
    });
    assert!(server.health("/healthz").is_ok());
    assert!(answers(&server, &client_trusting(&server.ca_pem)));
    assert_eq!(server.process.wait_for_exit().code(), Some(0));
}
