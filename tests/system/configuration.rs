//! Configuration files, as the binary meets them.

use std::fs;

use inlockstep_runtime::Config;
use inlockstep_sandbox::{Process, Scratch};
use serde_json::json;

use crate::harness::{Api, Deployment, Store, eventually, lockstep, run};

/// `text` with CRLF, in each Unicode encoding that Notepad and PowerShell write.
pub fn as_windows_saves(text: &str) -> [Vec<u8>; 4] {
    let plain = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{plain}");
    let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
    [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), marked.into_bytes(), plain.into_bytes()]
}

#[test]
fn a_configuration_as_windows_saves_it_means_the_same() {
    let folder = Scratch::new("configuration").unwrap();
    let path = folder.path().join("lockstep.toml");
    let load = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        Config::load(&path).map(|config| format!("{config:?} {:?}", config.nats_connection().unwrap().1))
    };
    for text in [Config::EXAMPLE.to_owned(), Config::EXAMPLE.replace("max_pending =", "max_pendng =")] {
        let clean = load(text.as_bytes());
        for saved in as_windows_saves(&text) {
            assert_eq!(load(&saved), clean);
        }
    }
}

#[tokio::test]
async fn a_scenario_as_windows_saves_it_gives_the_same_result() {
    let folder = Scratch::new("scenario").unwrap();
    let check = async |bytes: &[u8]| {
        fs::write(folder.path().join("small.toml"), bytes).unwrap();
        let finished = run(lockstep(&["check", "small.toml", "--json"]).current_dir(folder.path())).await;
        let report: serde_json::Value = serde_json::from_str(&finished.stdout).unwrap_or_default();
        (finished.code, report["states"].clone(), report["bounds"].clone(), finished.stderr)
    };
    let text = "# Café\nprotocol = \"reservation\"\nstock = [\n  1,\n]\n";
    let clean = check(text.as_bytes()).await;
    assert_eq!((clean.0, &clean.2["stock"]), (Some(0), &json!([1])));
    for saved in as_windows_saves(text) {
        assert_eq!(check(&saved).await, clean);
    }
    let (code, .., error) = check(&as_windows_saves(&text.replace("stock", "stokc"))[0]).await;
    assert_eq!(code, Some(2));
    assert!(error.contains("small.toml, line 3") && error.contains("did you mean `stock`?"), "{error}");
}

#[tokio::test]
async fn a_bad_configuration_stops_serve_before_it_stores_anything() {
    let deployment = Deployment::example(Store::Sqlite);
    for (services, change, cause) in [
        (&[][..], "timing.ack_wiat = '1s'", "at `timing`: unknown key `ack_wiat`; did you mean `ack_wait`?"),
        (&["order"], "", "unknown service `order`; did you mean `orders`?"),
        (&[], "token = { env = 'LOCKSTEP_TEST_UNSET' }", "LOCKSTEP_TEST_UNSET is not set"),
        (&[], "nats.credentials = 'missing.creds'", "missing.creds: cannot read it"),
        (&[], "services.tickets.store = { file = 'missing' }", "at `services.tickets.store`"),
    ] {
        let (code, log) = deployment.instance(services, change).refusal().await;
        assert!(code == Some(2) && log.contains(cause), "{code:?}: {log}");
    }
    let names = fs::read_dir(deployment.folder()).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(names.filter(|name| name.to_string_lossy().contains(".db")).count(), 0);
}

#[tokio::test]
async fn a_busy_port_is_named() {
    let deployment = Deployment::example(Store::Sqlite);
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let finished = run(lockstep(&["serve", "--listen", &address, "--config"]).arg(deployment.file(""))).await;
    assert_eq!(finished.code, Some(2));
    assert!(finished.stderr.contains(&format!("cannot listen on {address}")), "{}", finished.stderr);
}

#[tokio::test]
async fn init_writes_the_example_and_never_overwrites() {
    let folder = Scratch::new("init").unwrap();
    let path = folder.path().join("lockstep.toml");
    assert_eq!(run(lockstep(&["init"]).current_dir(folder.path())).await.code, Some(0));
    assert_eq!(Config::load(&path).unwrap().services.len(), 4);
    fs::write(&path, "mine").unwrap();
    assert_eq!(run(lockstep(&["init"]).current_dir(folder.path())).await.code, Some(2));
    assert_eq!(fs::read_to_string(&path).unwrap(), "mine");
}

#[tokio::test]
async fn serve_without_a_file_runs_the_example_and_leaves_nothing() {
    let folder = Scratch::new("serve").unwrap();
    let (home, output) = (folder.path().join("home"), folder.path().join("output"));
    fs::create_dir(&home).unwrap();
    let mut command = lockstep(&["serve", "--listen", "127.0.0.1:0"]);
    command.current_dir(&home).env("TMPDIR", &home).stdout(fs::File::create(&output).unwrap());
    let mut process = Process::spawn(command.stderr(std::process::Stdio::null())).unwrap();
    let url = eventually("it listens", async || {
        let printed = fs::read_to_string(&output).unwrap();
        printed.strip_prefix("listening on ").and_then(|rest| rest.strip_suffix('\n')).map(str::to_owned).ok_or(printed)
    });
    let api = Api::new(url.await);
    api.put("/v1/records/tickets/CZQ", json!(10)).await.expect(201);
    api.get("/v1/replicas/orders/tickets/CZQ?min_version=1&wait=60").await.expect(200);
    process.interrupt().unwrap();
    let status = eventually("it ends", async || process.exit_status().unwrap().ok_or_else(String::new)).await;
    assert!(status.success(), "{status}");
    assert_eq!(fs::read_dir(&home).unwrap().count(), 0);
}
