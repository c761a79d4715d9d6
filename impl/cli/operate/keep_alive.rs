//! One keep-alive HTTP/1 connection, with or without TLS. `lockstep bench` often shares its cores with the deployment,
//! so there is no pool, and no URL is parsed for a request.

use anyhow::Context;
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HOST, HeaderMap, HeaderValue};
use hyper::{Method, Request, Response, Uri};
use hyper_util::rt::TokioIo;
use reqwest::Url;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

type Sender = SendRequest<Full<Bytes>>;

pub(crate) struct KeepAlive {
    /// Its path ends with a slash.
    url: Url,
    headers: HeaderMap,
    tls: Option<TlsConnector>,
    sender: Option<Sender>,
}

impl KeepAlive {
    /// Does not connect yet.
    pub(super) fn new(url: &Url, bearer: Option<HeaderValue>, tls: Option<TlsConnector>) -> Self {
        let host = HeaderValue::from_str(url.authority()).expect("a parsed URL is ASCII");
        let mut headers = HeaderMap::from_iter([(HOST, host)]);
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.extend(bearer.map(|bearer| (AUTHORIZATION, bearer)));
        Self { url: url.clone(), headers, tls, sender: None }
    }

    /// A request for `/v1/` and `path`, below the URL's own path.
    pub(crate) fn request(&self, method: Method, path: &str, body: Bytes) -> anyhow::Result<Request<Full<Bytes>>> {
        let mut request = Request::new(Full::new(body));
        *request.method_mut() = method;
        *request.uri_mut() = Uri::from_maybe_shared(Bytes::from([self.url.path(), "v1/", path].concat()))?;
        *request.headers_mut() = self.headers.clone();
        Ok(request)
    }

    /// Connects, unless the connection is still open. After an error here, no request has been sent.
    pub(crate) async fn open(&mut self) -> anyhow::Result<&mut Sender> {
        let mut kept = self.sender.take();
        if let Some(sender) = &mut kept
            && sender.ready().await.is_err()
        {
            kept = None;
        }
        let sender = match kept {
            Some(sender) => sender,
            None => self.connect().await.with_context(|| format!("cannot connect to {}", self.url))?,
        };
        Ok(self.sender.insert(sender))
    }

    pub(crate) async fn exchange(&mut self, request: Request<Full<Bytes>>) -> anyhow::Result<Response<Bytes>> {
        let (head, body) = self.open().await?.send_request(request).await?.into_parts();
        Ok(Response::from_parts(head, body.collect().await?.to_bytes()))
    }

    async fn connect(&self) -> anyhow::Result<Sender> {
        let host = self.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let stream = TcpStream::connect((host, self.url.port_or_known_default().unwrap_or_default())).await?;
        stream.set_nodelay(true)?;
        match &self.tls {
            Some(tls) => handshake(tls.connect(host.to_owned().try_into()?, stream).await?).await,
            None => handshake(stream).await,
        }
    }
}

async fn handshake(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> anyhow::Result<Sender> {
    let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    // Its errors reach the request that they concern.
    tokio::spawn(connection);
    Ok(sender)
}
