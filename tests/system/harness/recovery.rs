//! `lockstep recover` and `lockstep audit` on a deployment's stores.

use serde_json::Value;

use super::{Deployment, Finished, lockstep, run};

impl Deployment {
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
        report["violations"].as_array().unwrap().iter().map(finding).collect()
    }

    pub async fn assert_sound(&self) {
        assert_eq!(self.findings().await, [""; 0]);
    }
}
