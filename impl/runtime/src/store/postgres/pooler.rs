//! Tells whether a connection leads to a server process of its own, or to a pooler such as PgBouncer.
//!
//! A server greets its client with a process id, to be named in a request to cancel. A pooler has to make that id up,
//! since the process changes. tokio-postgres shows the id nowhere but in such a request, so one is written to memory.

use std::future::{Ready, ready};
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::Client;
use tokio_postgres::tls::{ChannelBinding, TlsConnect, TlsStream};

/// `process_id` is that of a process which has served this client.
pub(super) async fn is_pooled(client: &Client, process_id: i32) -> bool {
    let mut request = Vec::new();
    let written = client.cancel_token().cancel_query_raw(Recorder(&mut request), NoHandshake).await;
    // The request ends with the id and a key, of four bytes each.
    let greeted_with = request.last_chunk::<8>().and_then(|end| end.first_chunk().copied()).map(i32::from_be_bytes);
    written.is_err() || greeted_with != Some(process_id)
}

/// Keeps what is written to it, and agrees to TLS when it is asked.
struct Recorder<'a>(&'a mut Vec<u8>);

impl AsyncRead for Recorder<'_> {
    fn poll_read(self: Pin<&mut Self>, _: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        buffer.put_slice(b"S");
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Recorder<'_> {
    fn poll_write(mut self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.0.extend(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

impl TlsStream for Recorder<'_> {
    fn channel_binding(&self) -> ChannelBinding {
        ChannelBinding::none()
    }
}

struct NoHandshake;

impl<'a> TlsConnect<Recorder<'a>> for NoHandshake {
    type Stream = Recorder<'a>;
    type Error = io::Error;
    type Future = Ready<io::Result<Recorder<'a>>>;

    fn connect(self, stream: Recorder<'a>) -> Self::Future {
        ready(Ok(stream))
    }
}
