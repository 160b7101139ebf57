//! TLS by rustls, for clients and servers. Certificates and keys are PEM.

use std::sync::Arc;
use std::{fmt, io};

use rocketmq_wire::address::Address;
pub use tokio_rustls::rustls;
use tokio_rustls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::crypto::{self, CryptoProvider};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::rustls::{
    ClientConfig, DigitallySignedStruct, RootCertStore, ServerConfig, SignatureScheme,
};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::driver::Stream;

/// The first byte of a TLS handshake, and of no frame under 352 MiB.
const HANDSHAKE: u8 = 0x16;

/// A certificate, a key or a name that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("TLS: {what}: {cause}")]
pub struct TlsError {
    what: &'static str,
    cause: String,
}

fn about<E: fmt::Display>(what: &'static str) -> impl Fn(E) -> TlsError {
    move |cause| TlsError { what, cause: cause.to_string() }
}

/// Whom a client trusts, and who it says that it is.
#[derive(Clone)]
#[must_use]
pub struct ClientTls {
    config: Arc<ClientConfig>,
    server_name: Option<ServerName<'static>>,
    is_plain: Arc<dyn Fn(&Address) -> bool + Send + Sync>,
}

impl ClientTls {
    /// Trusts what the operating system does.
    ///
    /// # Errors
    ///
    /// If it has no root that can be read.
    pub fn system_roots() -> Result<Self, TlsError> {
        let found = rustls_native_certs::load_native_certs();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(found.certs);
        if roots.is_empty() {
            let cause = found.errors.first().map_or("there are none".into(), ToString::to_string);
            return Err(about("the system's roots")(cause));
        }
        Ok(client_builder().with_root_certificates(roots).with_no_client_auth().into())
    }

    /// Trusts only these certificates.
    ///
    /// # Errors
    ///
    /// If there is none, or one cannot be read.
    pub fn roots(pem: impl AsRef<[u8]>) -> Result<Self, TlsError> {
        Ok(client_builder().with_root_certificates(root_store(pem.as_ref())?).with_no_client_auth().into())
    }

    /// Takes any certificate, as Java's client does by default. It is for the self-signed one that Apache's servers make
    /// at each start. The traffic is encrypted, but anyone on the way can pose as the server.
    pub fn dangerously_trust_any_certificate() -> Self {
        let verifier = Arc::new(TrustAny(provider()));
        client_builder().dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth().into()
    }

    /// Shows this certificate, with any intermediate ones after it, to servers that ask.
    ///
    /// # Errors
    ///
    /// If either cannot be read, or they do not belong together.
    pub fn identity(
        mut self,
        certificates: impl AsRef<[u8]>,
        key: impl AsRef<[u8]>,
    ) -> Result<Self, TlsError> {
        Arc::make_mut(&mut self.config).client_auth_cert_resolver =
            identity(certificates.as_ref(), key.as_ref())?;
        Ok(self)
    }

    /// The name that every server's certificate must have. Without this it must have the host that is dialled, and
    /// brokers are mostly dialled by their IP addresses.
    ///
    /// # Errors
    ///
    /// If it is no host name or IP address.
    pub fn server_name(self, name: &str) -> Result<Self, TlsError> {
        let name = ServerName::try_from(name.trim().to_owned()).map_err(about("the server's name"))?;
        Ok(Self { server_name: Some(name), ..self })
    }

    /// Connects to some addresses without TLS. A slave needs this: Apache's replication streams are never encrypted.
    pub fn except(self, is_plain: impl Fn(&Address) -> bool + Send + Sync + 'static) -> Self {
        Self { is_plain: Arc::new(is_plain), ..self }
    }

    pub(crate) fn is_for(&self, address: &Address) -> bool {
        !(self.is_plain)(address)
    }

    pub(crate) async fn connect(self, to: &Address, tcp: tokio::net::TcpStream) -> io::Result<Stream> {
        let dialled = || ServerName::try_from(to.host().to_owned()).map_err(io::Error::other);
        let name = self.server_name.map_or_else(dialled, Ok)?;
        match TlsConnector::from(self.config).connect(name, tcp).await {
            Ok(stream) => Ok(Box::new(stream)),
            Err(error) => Err(io::Error::new(io::ErrorKind::InvalidData, error)),
        }
    }
}

/// For all that the constructors do not offer.
impl From<ClientConfig> for ClientTls {
    fn from(config: ClientConfig) -> Self {
        Self { config: Arc::new(config), server_name: None, is_plain: Arc::new(|_| false) }
    }
}

impl fmt::Debug for ClientTls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientTls").field("server_name", &self.server_name).finish_non_exhaustive()
    }
}

/// Who a server says that it is, and whom it serves.
#[derive(Clone)]
#[must_use]
pub struct ServerTls {
    config: Arc<ServerConfig>,
    allows_plain: bool,
}

impl ServerTls {
    /// Shows this certificate, with any intermediate ones after it, and serves any client that speaks TLS.
    ///
    /// # Errors
    ///
    /// If either cannot be read, or they do not belong together.
    pub fn new(certificates: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Result<Self, TlsError> {
        Ok(server_builder()
            .with_no_client_auth()
            .with_cert_resolver(identity(certificates.as_ref(), key.as_ref())?)
            .into())
    }

    /// Like [`new`](Self::new), but serves only clients with a certificate from one of these roots.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new), and if there is no root.
    pub fn requiring_clients_of(
        roots: impl AsRef<[u8]>,
        certificates: impl AsRef<[u8]>,
        key: impl AsRef<[u8]>,
    ) -> Result<Self, TlsError> {
        let verifier =
            WebPkiClientVerifier::builder_with_provider(root_store(roots.as_ref())?.into(), provider());
        let builder =
            server_builder().with_client_cert_verifier(verifier.build().map_err(about("the roots"))?);
        Ok(builder.with_cert_resolver(identity(certificates.as_ref(), key.as_ref())?).into())
    }

    /// Serves clients without TLS too, on the same port, as Apache's servers do by default. They show no certificate.
    #[doc(alias = "permissive")]
    pub fn allow_plain(self) -> Self {
        Self { allows_plain: true, ..self }
    }

    pub(crate) async fn accept(self, tcp: tokio::net::TcpStream) -> io::Result<Stream> {
        let mut first = [0];
        if self.allows_plain && (tcp.peek(&mut first).await? == 0 || first != [HANDSHAKE]) {
            return Ok(Box::new(tcp));
        }
        Ok(Box::new(TlsAcceptor::from(self.config).accept(tcp).await?))
    }
}

/// For all that the constructors do not offer.
impl From<ServerConfig> for ServerTls {
    fn from(config: ServerConfig) -> Self {
        Self { config: Arc::new(config), allows_plain: false }
    }
}

impl fmt::Debug for ServerTls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerTls").field("allows_plain", &self.allows_plain).finish_non_exhaustive()
    }
}

/// It is named, since rustls picks none by itself if another crate has turned a second one on.
#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but so does Java 17, and it is far quicker to build"
)]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(crypto::ring::default_provider())
}

fn client_builder() -> rustls::ConfigBuilder<ClientConfig, rustls::WantsVerifier> {
    ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .expect("ring has the default versions")
}

fn server_builder() -> rustls::ConfigBuilder<ServerConfig, rustls::WantsVerifier> {
    ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .expect("ring has the default versions")
}

/// Some editors start a file with a byte order mark, which would hide its first item.
fn without_mark(pem: &[u8]) -> &[u8] {
    pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem)
}

fn certificates(pem: &[u8], what: &'static str) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    let all: Vec<_> =
        CertificateDer::pem_slice_iter(without_mark(pem)).collect::<Result<_, _>>().map_err(about(what))?;
    if all.is_empty() {
        return Err(about(what)(
            "no BEGIN CERTIFICATE was found: give a PEM file's content, and not its path",
        ));
    }
    Ok(all)
}

fn root_store(pem: &[u8]) -> Result<RootCertStore, TlsError> {
    let mut roots = RootCertStore::empty();
    for certificate in certificates(pem, "the roots")? {
        roots.add(certificate).map_err(about("the roots"))?;
    }
    Ok(roots)
}

fn identity(chain: &[u8], key: &[u8]) -> Result<Arc<SingleCertAndKey>, TlsError> {
    let chain = certificates(chain, "the certificate")?;
    let key = PrivateKeyDer::from_pem_slice(without_mark(key))
        .map_err(about("the key, which must not be encrypted"))?;
    let pair =
        CertifiedKey::from_der(chain, key, &provider()).map_err(about("the certificate and its key"))?;
    Ok(Arc::new(pair.into()))
}

/// It still checks that the server has the key of the certificate that it shows.
#[derive(Debug)]
struct TrustAny(Arc<CryptoProvider>);

impl ServerCertVerifier for TrustAny {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(
            message,
            certificate,
            signature,
            &self.0.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(
            message,
            certificate,
            signature,
            &self.0.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.signature_verification_algorithms.supported_schemes()
    }
}
