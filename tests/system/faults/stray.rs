//! An instance that somebody has started on the wrong database. No client of the history talks to it.

use inlockstep_sandbox::Scratch;

use super::traffic::{KEYS, POOLS, key};
use crate::harness::{Api, Deployment, Instance, meal, until};

pub struct Stray {
    instance: Instance,
    _folder: Scratch,
}

impl Stray {
    /// A service that has never heard from a peer takes the first database that it meets.
    pub async fn wait_until_all_have_met(orders: &Api) {
        until("each service has dealt with its peers", async || {
            let has_committed = orders.get("/v1/orders?state=committed&limit=1").await.json["items"][0].is_object();
            has_committed && orders.get("/v1/status").await.json["services"][0]["replicas"][0]["provisional"] == false
        })
        .await;
    }

    /// Gives it work under the keys, the pools and the units that the rightful database has too.
    pub async fn start(deployment: &Deployment, service: &str) -> Self {
        let folder = Scratch::new("stray").unwrap();
        let store = format!("services.{service}.store = 'sqlite://{}/stray.db'", folder.path().display());
        let store = store + "\nservices.tickets.captures = []\nservices.orders.mirrors = []";
        let instance = deployment.start_with(&[service], &store).await;
        match service {
            "tickets" => {
                for index in 0..KEYS {
                    instance.set_prices(&key(index), [1, 2]).await;
                }
            }
            "orders" => drop(instance.place("stray", meal()).await),
            _ => {
                for (_, pool, size) in POOLS.into_iter().filter(|(participant, ..)| *participant == service) {
                    instance.stock(&format!("/v1/stock/{service}/{pool}"), size).await;
                }
            }
        }
        Self { instance, _folder: folder }
    }

    pub async fn gives_way(mut self) {
        assert_eq!(self.instance.ended().await.code(), Some(2));
        assert!(self.instance.log().contains("running on a different database"), "{}", self.instance.log());
    }
}
