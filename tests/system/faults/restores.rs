//! Every process is killed under load, and one service's database goes back to a backup or to nothing. The operator
//! follows the manual, and then what the clients were told is judged.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::Instant;

use fastrand::Rng;
use inlockstep_protocol::reservation::{Decision, Phase};
use inlockstep_sandbox::Process;
use serde_json::{Value, json};

use super::history::{Fate, History, Write};
use super::schedule::SERVICES;
use super::traffic::{KEYS, key, stock};
use super::{Seed, Traffic, endpoints, judge, witnesses};
use crate::harness::{Api, Deployment, Store, lockstep, texts, ticket, until};
use crate::on_both_stores;

on_both_stores!(each_service_comes_back_from_a_backup, each_service_comes_back_from_nothing);

/// The operations before the backup, and as many after it.
const OPERATIONS: u64 = 500;
const KILLED_RECOVERIES: usize = 3;

async fn each_service_comes_back_from_a_backup(store: Store) {
    for service in SERVICES {
        survive(store, service, true, &Seed::chosen_or(3)).await;
    }
}

async fn each_service_comes_back_from_nothing(store: Store) {
    for service in SERVICES {
        survive(store, service, false, &Seed::chosen_or(4)).await;
    }
}

async fn survive(store: Store, service: &str, has_backup: bool, seed: &Seed) {
    eprintln!("{store:?}: {service} is restored");
    let (deployment, mut random) = (Deployment::example(store), Rng::with_seed(seed.0));
    let mut instances = [deployment.start_all().await];
    let (endpoints, backup) = (endpoints(&instances), deployment.folder().join("backup"));
    let [all] = &mut instances;
    let traffic = Traffic::start(&endpoints, random.u64(..)).await;
    traffic.reach(OPERATIONS).await;
    assert_eq!(deployment.back_up(&backup).await.code, Some(0));
    traffic.reach(traffic.operations().0 + OPERATIONS).await;
    until("units have been returned", async || has_returns(&deployment).await).await;
    traffic.aim_for(u64::MAX);
    traffic.reach(traffic.operations().0 + 100).await;
    all.kill();
    let mut history = traffic.finish().await;

    if has_backup {
        deployment.restore(service, &backup).await;
    } else {
        deployment.database(service).erase().await;
    }
    let left = recover(&deployment, service, &mut random).await;
    // A replica that is ahead of its owner would be a finding, so this shows that its every version is back.
    deployment.assert_sound().await;
    all.restart().await;

    match service {
        "tickets" => excuse_unreplicated_writes(all, &mut history).await,
        "orders" => {
            resolve(all, &left, &history).await;
            excuse_orders_without_holds(all, &mut history).await;
            // No participant hears of an extension, and an order that was undecided now has no deadline at all.
            history.orders.values_mut().for_each(|order| order.extended_to = None);
        }
        participant => {
            stock(&endpoints).await;
            // The judge repeats each return that has no answer.
            let returns = history.orders.values_mut().filter_map(|order| order.returns.get_mut(participant));
            returns.for_each(|sent| sent.status = None);
        }
    }
    write_again(all, &mut history).await;
    judge(&mut history, &endpoints).await;
    deployment.assert_sound().await;
    witnesses(&history);
}

async fn has_returns(deployment: &Deployment) -> bool {
    deployment.database("delivery").number("SELECT count(*) FROM holds WHERE state = 'returned'").await > 1
}

/// Kills a few recoveries at any point, and lets one finish. Gives what that leaves to the operator.
async fn recover(deployment: &Deployment, service: &str, random: &mut Rng) -> Vec<Value> {
    let (arguments, started) = (["--restored", service], Instant::now());
    let foreseen = deployment.recover(&["--restored", service, "--dry-run"]).await;
    let duration = started.elapsed();
    assert_ne!(foreseen["changes"], json!({}), "the restore has lost nothing");
    for _ in 0..KILLED_RECOVERIES {
        let mut command = lockstep(&["recover", "--config"]);
        let _killed_on_drop = Process::spawn(command.arg(deployment.file("")).args(arguments).stdout(Stdio::null()));
        tokio::time::sleep(duration.mul_f64(1.5 * random.f64())).await;
    }
    let mut report = deployment.recover(&arguments).await;

    let recovered = deployment.database(service).dump().await;
    assert_eq!(deployment.recover(&arguments).await["changes"], json!({}));
    assert!(deployment.database(service).dump().await == recovered, "a second recovery has changed the database");
    serde_json::from_value(report["left"].take()).unwrap()
}

/// The operator asks each doubtful order's client what it was told.
async fn resolve(orders: &Api, doubtful: &[Value], history: &History) {
    for id in texts(doubtful, "subject") {
        let told = &history.orders[id];
        let is_held = told.phase == Some(Phase::Held);
        let commits = told.decisions.first().map_or(is_held, |decision| *decision == Decision::Commit);
        let outcome = json!({"as": if commits { "committed" } else { "aborted" }});
        orders.post(&format!("/v1/orders/{id}/resolve?wait=60"), outcome).await.expect(200);
    }
}

/// An order that no participant has heard of is in no other store. It cannot have been held or committed.
async fn excuse_orders_without_holds(orders: &Api, history: &mut History) {
    let (stored, mut holds) = (orders.list("/v1/orders").await, orders.list("/v1/holds/store").await);
    holds.extend(orders.list("/v1/holds/delivery").await);
    let known: BTreeSet<&str> = texts(&stored, "id").into_iter().chain(texts(&holds, "order")).collect();
    history.orders.retain(|id, told| {
        known.contains(id.as_str()) || told.phase == Some(Phase::Held) || told.decisions.contains(&Decision::Commit)
    });
}

/// A version that no replica had stored is in no other store.
async fn excuse_unreplicated_writes(tickets: &Api, history: &mut History) {
    for key in (0..KEYS).map(key) {
        let versions = tickets.try_list(&format!("{}/history", ticket(&key))).await.unwrap_or_default().len() as u64;
        let is_lost = |write: &&mut Write| matches!(write.fate, Fate::Acknowledged(version) if version > versions);
        let writes = history.writes.iter_mut().filter(|write| write.key == key);
        writes.filter(is_lost).for_each(|write| write.fate = Fate::Unknown);
    }
}

/// The next version of each key must fit on the replica's history.
async fn write_again(tickets: &Api, history: &mut History) {
    for key in (0..KEYS).map(key) {
        let value = json!({"after": "the restore"});
        let version = tickets.put(&ticket(&key), value.clone()).await.json["version"].as_u64().unwrap();
        let fate = Fate::Acknowledged(version);
        history.writes.push(Write { key, value: Some(value), condition: None, known: 0, fate });
    }
}
