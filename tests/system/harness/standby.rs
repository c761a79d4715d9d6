//! A standby beside a deployment's own PostgreSQL.

use inlockstep_sandbox::PostgresServer;

use super::{Database, Deployment, Link, until};

/// The server that is not the primary just now. [`Deployment::own_postgres`] is always the primary.
pub struct Standby {
    pub server: PostgresServer,
}

impl Standby {
    /// Starts the standby, and lists both servers in the `store` of these services.
    pub fn of(deployment: &mut Deployment, services: &[&str]) -> Self {
        let primary = deployment.own_postgres();
        primary.configure("synchronous_standby_names = '*'\nwal_retrieve_retry_interval = 100ms").unwrap();
        primary.restart().unwrap();
        Self::asynchronous(deployment, services)
    }

    /// The same with PostgreSQL's default, under which a commit waits for no standby.
    pub fn asynchronous(deployment: &mut Deployment, services: &[&str]) -> Self {
        let standby = Self { server: deployment.own_postgres().start_standby().unwrap() };
        for service in services {
            deployment.configure(&format!("services.{service}.store = '{}'", standby.url(deployment, service)));
        }
        standby
    }

    /// A link to each server, and the changes that send a service's instance through them. The primary's is first.
    pub fn links(&self, deployment: &Deployment, service: &str) -> (Vec<Link>, String) {
        let links = vec![Link::to(deployment.postgres_server().address()), Link::to(self.server.address())];
        let url = links.iter().fold(self.url(deployment, service), |url, link| link.reroute(&url));
        (links, format!("services.{service}.store = '{url}'\n"))
    }

    /// A service's database, at whichever of the two servers takes writes.
    pub fn url(&self, deployment: &Deployment, service: &str) -> String {
        let primary = deployment.postgres_server().address().to_string();
        let url = deployment.database(service).url().replace(&primary, &format!("{primary},{}", self.server.address()));
        format!("{url}?target_session_attrs=read-write")
    }

    /// Waits until the standby may take over. A primary that has recovered from a crash shows commits that it never
    /// sent, so being connected is not enough.
    pub async fn caught_up(&self, deployment: &Deployment) {
        let primary = Database::Postgres(deployment.postgres_server().url("postgres"));
        let written = primary.number("SELECT pg_current_wal_flush_lsn() - '0/0'").await;
        let query = format!(
            "SELECT count(*) FROM pg_stat_replication WHERE sync_state = 'sync' AND flush_lsn - '0/0' >= {written}"
        );
        until("the standby has caught up", async || primary.number(&query).await == 1).await;
    }

    /// Kills the primary, and promotes the standby. Commits then wait for [`rejoin`](Self::rejoin).
    pub fn take_over(&mut self, deployment: &mut Deployment) {
        deployment.own_postgres().kill();
        self.server.promote().unwrap();
        std::mem::swap(deployment.own_postgres(), &mut self.server);
    }

    /// The former primary becomes the new one's standby.
    pub fn rejoin(&mut self, deployment: &Deployment) {
        self.server.follow(deployment.postgres_server()).unwrap();
    }
}
