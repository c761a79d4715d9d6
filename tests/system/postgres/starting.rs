//! A service that starts before its database is ready.

use super::with_own_server;
use crate::harness::Standby;

#[tokio::test]
async fn a_service_waits_for_a_server_that_does_not_listen_yet() {
    let mut deployment = with_own_server();
    deployment.own_postgres().kill();
    let (mut patient, mut stopped) = (deployment.instance(&[], ""), deployment.instance(&[], ""));
    for instance in [&mut patient, &mut stopped] {
        instance.launch();
        instance.logged("Connection refused").await;
    }
    assert!(stopped.stop().await.success());

    deployment.own_postgres().restart().unwrap();
    patient.listening().await.unwrap();
    assert_eq!(patient.set_prices("CZQ", [10]).await, 1);
    assert!(patient.log().contains("waiting for the database"), "{}", patient.log());
}

#[tokio::test]
async fn a_service_waits_for_a_server_that_is_still_recovering() {
    let mut deployment = with_own_server();
    // Such a standby turns clients away just as a server does during crash recovery, and for as long as the test likes.
    deployment.postgres_server().configure("hot_standby = off").unwrap();
    let mut standby = Standby::of(&mut deployment, &["tickets"]);
    deployment.own_postgres().kill();
    let mut tickets = deployment.instance(&[], "");
    tickets.launch();
    tickets.logged("the database system is").await;

    standby.take_over(&mut deployment);
    standby.rejoin(&deployment);
    tickets.listening().await.unwrap();
    assert_eq!(tickets.set_prices("CZQ", [10]).await, 1);
}
