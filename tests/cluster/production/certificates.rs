//! A Secret that someone has damaged is repaired.

use std::fs;

use k8s_openapi::ByteString;
use serde_json::{Value, json};

use super::disruption::{bundles, review_on_a_new_connection};
use super::wait_for;
use crate::harness::installation::Installation;
use crate::support::certificates::Certificates;
use crate::support::process::Scratch;
use crate::support::wait::wait_until;

/// The CA, the certificate and the key of a stranger, as a shell's `$(cat)` would leave them.
fn foreign() -> [ByteString; 3] {
    let folder = Scratch::create();
    let files = Certificates::write(folder.path());
    [files.ca, files.cert, files.key]
        .map(|file| ByteString(fs::read_to_string(file).unwrap().trim().into()))
}

fn data(installation: &Installation) -> Value {
    let [.., secret] = installation.own_objects();
    installation.get(&secret)["data"].take()
}

fn damage(installation: &Installation, data: Value) {
    let [.., secret] = installation.own_objects();
    installation.patch(&secret, &json!({"data": data}));
}

#[test]
fn a_wrong_ca_never_reaches_the_ca_bundle() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    let (before, trusted) = (data(&installation), bundles(&installation));
    let [ca, ..] = foreign();
    for wrong in [json!(ca), json!(ByteString(b"not PEM".into())), Value::Null] {
        damage(&installation, json!({"ca.crt": wrong}));
        wait_for("the Secret is as it was", true, || {
            assert!(bundles(&installation) == trusted);
            data(&installation) == before
        });
        review_on_a_new_connection(&installation).unwrap();
    }
}

#[test]
fn a_key_or_certificate_that_does_not_fit_is_issued_anew() {
    let Some(mut installation) = Installation::start(&[]) else {
        return;
    };
    let [ca, certificate, key] = foreign();
    let damages = [
        json!({"tls.key": key}),
        json!({"tls.crt": certificate, "tls.key": key}),
        json!({"ca.crt": ca}),
    ];
    for (position, wrong) in damages.into_iter().enumerate() {
        let before = data(&installation);
        // With the last, the wrong CA is in the caBundle too, and no replica runs that remembers the right one.
        if position == 2 {
            installation.replicas.clear();
            installation.configure_webhooks(Some(ca.clone()));
        }
        damage(&installation, wrong);
        if position == 2 {
            installation.replicas = installation.start_replicas(2);
        }
        wait_for("there is a new key", true, || {
            ![&before["tls.key"], &json!(key)].contains(&&data(&installation)["tls.key"])
        });
        wait_until("a new connection is trusted", || {
            review_on_a_new_connection(&installation)
        });
    }
    installation.replace_replicas();
}
