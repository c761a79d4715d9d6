//! `lockstep backup`, `lockstep recover` and `lockstep audit` on a deployment's stores.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::{Database, Deployment, Finished, lockstep, run};

impl Deployment {
    pub async fn back_up(&self, folder: &Path) -> Finished {
        run(lockstep(&["backup", "--config"]).arg(self.file("")).arg("--to").arg(folder)).await
    }

    /// Puts a service's file of that folder back, as the manual says.
    pub async fn restore(&self, service: &str, folder: &Path) {
        let database = self.database(service);
        database.erase().await;
        match database {
            Database::Sqlite(path) => drop(fs::copy(folder.join(format!("{service}.db")), path).unwrap()),
            Database::Postgres(url) => {
                let script = folder.join(format!("{service}.sql"));
                let restored = run(Command::new("psql").args([url, "--file"]).arg(script)).await;
                assert_eq!((restored.code, restored.stderr.as_str()), (Some(0), ""));
            }
        }
    }

    /// Empties the stream of `tickets`, so that it cannot tell a restored owner of its lost commits.
    pub async fn forget_events(&self) {
        super::Broker::of(self).await.stream.purge().await.unwrap();
    }

    pub async fn try_recover(&self, arguments: &[&str]) -> Finished {
        run(lockstep(&["recover", "--config"]).arg(self.file("")).args(arguments)).await
    }

    /// The report of a recovery, whose exit status must say whether it has left anything.
    pub async fn recover(&self, arguments: &[&str]) -> Value {
        let finished = self.try_recover(&[arguments, &["--json"]].concat()).await;
        let report: Value = serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:?}"));
        assert_eq!(finished.code, Some(i32::from(report["left"] != Value::Array(Vec::new()))), "{finished:?}");
        report
    }

    /// The audit's findings, each as its property and its detail.
    pub async fn findings(&self) -> Vec<String> {
        let finished = run(lockstep(&["audit", "--json", "--config"]).arg(self.file(""))).await;
        let report: Value = serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:?}"));
        let finding = |it: &Value| format!("{}: {}", it["property"].as_str().unwrap(), it["detail"].as_str().unwrap());
        let violations = report["violations"].as_array().unwrap();
        assert_eq!(finished.code, Some(i32::from(!violations.is_empty())), "{finished:?}");
        violations.iter().map(finding).collect()
    }

    pub async fn assert_sound(&self) {
        assert_eq!(self.findings().await, [""; 0]);
    }
}
