//! TLS at both ends.

use rocketmq_wire_tokio::tls::{ClientTls, ServerTls};

use super::*;
use crate::certificates::{Authority, Identity};

async fn serve(tls: ServerTls) -> Address {
    let (listener, address) = bind().await;
    let mut server = new_driver();
    server.listen_with(listener, (), tls);
    tokio::spawn(echo(server));
    address
}

async fn call(tls: ClientTls, server: &Address) -> Result<(), String> {
    let mut client = new_driver();
    client.connect_with(tls);
    exchange(&mut client, server, &[b"hello".to_vec()]).await.map(|bodies| assert_eq!(bodies, [b"hello"]))
}

fn server_tls(Identity { certificate, key }: Identity) -> ServerTls {
    ServerTls::new(certificate, key).unwrap()
}

#[track_caller]
fn assert_says<T>(result: Result<T, impl ToString>, words: &str) {
    let said = result.err().expect("it has succeeded").to_string();
    assert!(said.contains("TLS") && said.contains(words), "{said}");
}

#[tokio::test]
async fn frames_of_every_size_come_back_whole() {
    let authority = Authority::new("ours");
    let server = serve(server_tls(authority.issue("127.0.0.1"))).await;
    let mut client = new_driver();
    client.connect_with(ClientTls::roots(authority.root()).unwrap());
    let bodies = mixed_bodies();
    assert!(exchange(&mut client, &server, &bodies).await.unwrap() == bodies);
}

#[tokio::test]
async fn a_server_is_trusted_only_with_the_right_root_and_name_unless_any_will_do() {
    let authority = Authority::new("ours");
    let server = serve(server_tls(authority.issue("mq.test"))).await;
    let trusting = |authority: &Authority| ClientTls::roots(authority.root()).unwrap();
    let named = |tls: ClientTls| tls.server_name("mq.test").unwrap();
    call(named(trusting(&authority)), &server).await.unwrap();
    assert_says(call(trusting(&authority), &server).await, "not valid for name");
    assert_says(call(named(trusting(&Authority::new("theirs"))), &server).await, "UnknownIssuer");
    call(ClientTls::dangerously_trust_any_certificate(), &server).await.unwrap();
}

#[tokio::test]
async fn a_server_that_wants_a_client_certificate_serves_only_one_from_its_roots() {
    let authority = Authority::new("ours");
    let own = authority.issue("127.0.0.1");
    let server =
        serve(ServerTls::requiring_clients_of(authority.root(), own.certificate, own.key).unwrap()).await;
    let nameless = ClientTls::roots(authority.root()).unwrap();
    let showing = |it: Identity| nameless.clone().identity(it.certificate, it.key).unwrap();
    call(showing(authority.issue("client")), &server).await.unwrap();
    assert_says(call(showing(Authority::new("theirs").issue("client")), &server).await, "UnknownCA");
    assert_says(call(nameless.clone(), &server).await, "CertificateRequired");
}

#[tokio::test]
async fn a_client_without_tls_is_served_only_where_that_is_allowed() {
    let tls = server_tls(Authority::new("ours").issue("127.0.0.1"));
    let enforcing = serve(tls.clone()).await;
    let permissive = serve(tls.allow_plain()).await;
    let encrypted = ClientTls::dangerously_trust_any_certificate();
    let plain = encrypted.clone().except(|_| true);
    call(plain.clone(), &enforcing).await.unwrap_err();
    call(plain, &permissive).await.unwrap();
    call(encrypted, &permissive).await.unwrap();
}

#[tokio::test]
async fn files_are_read_as_editors_save_them_and_a_wrong_one_is_named() {
    let authority = Authority::new("ours");
    let own = authority.issue("127.0.0.1");
    let on_windows = |pem: &str| format!("\u{feff}{}\r\n\r\n", pem.replace('\n', "\r\n"));
    let server = serve(ServerTls::new(on_windows(&own.certificate), on_windows(&own.key)).unwrap()).await;
    call(ClientTls::roots(on_windows(&authority.root())).unwrap(), &server).await.unwrap();

    assert_says(ClientTls::roots("ca.pem"), "not its path");
    assert_says(ServerTls::new(&own.certificate, &own.certificate), "the key");
    assert_says(
        ServerTls::new(&own.certificate, authority.issue("other").key),
        "the certificate and its key",
    );
}
