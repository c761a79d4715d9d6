//! The example deployment, started a few services at a time, and used through its HTTP API as any client would.

use std::time::Duration;

use anyhow::{Context, ensure};
use inlockstep_runtime::{Config, Node, Server};
use inlockstep_sandbox::{NatsServer, Scratch};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Stage {
    pub config: Config,
    pub nats: NatsServer,
    _stores: Scratch,
}

impl Stage {
    pub fn new() -> anyhow::Result<Self> {
        let (nats, stores) = (NatsServer::start()?, Scratch::new("demo")?);
        let mut config = Config::example(stores.path(), &nats.url());
        config.listen.set_port(0);
        Ok(Self { config, nats, _stores: stores })
    }

    pub async fn start(&self, services: &[&str]) -> anyhow::Result<Running> {
        let server = Server::bind(&self.config).await?;
        let node = Node::start(&self.config, services).await?;
        let (url, (stop, stopped)) = (format!("http://{}/v1", server.address()), oneshot::channel());
        let serving = tokio::spawn(async move {
            server.serve(&node, async { stopped.await.unwrap_or_default() }).await;
            node.stop().await;
        });
        Ok(Running { client: Client::builder().no_proxy().timeout(PATIENCE).build()?, url, stop, serving })
    }
}

pub(super) struct Running {
    client: Client,
    url: String,
    stop: oneshot::Sender<()>,
    serving: JoinHandle<()>,
}

impl Running {
    pub async fn get(&self, path: &str) -> anyhow::Result<Value> {
        answer(self.client.get(format!("{}/{path}", self.url))).await
    }

    pub async fn send(&self, method: Method, path: &str, body: &Value) -> anyhow::Result<Value> {
        answer(self.client.request(method, format!("{}/{path}", self.url)).json(body)).await
    }

    pub async fn stop(self) -> anyhow::Result<()> {
        drop((self.client, self.stop));
        Ok(self.serving.await?)
    }
}

async fn answer(request: RequestBuilder) -> anyhow::Result<Value> {
    let response = request.send().await?;
    let (status, body) = (response.status(), response.json::<Value>().await?);
    ensure!(status.is_success(), "a service answered {status}: {}", body["detail"]);
    Ok(body)
}

pub(super) async fn until(what: &str, mut condition: impl AsyncFnMut() -> anyhow::Result<bool>) -> anyhow::Result<()> {
    let poll = async {
        while !condition().await? {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        Ok(())
    };
    tokio::time::timeout(PATIENCE, poll).await.with_context(|| format!("waiting until {what}"))?
}
