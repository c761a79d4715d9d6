//! `lockstep explore` and the files of `lockstep check`, without a browser. `model/explorer/browser` has the rest.

use std::fs;
use std::net::TcpListener;

use inlockstep_sandbox::{Process, Scratch};
use serde_json::Value;

use crate::harness::{eventually, lockstep, run};

/// Starts the Explorer, and waits until it has printed `awaited`.
async fn explore(arguments: &[&str], awaited: &str) -> (Process, String) {
    let folder = Scratch::new("explore").unwrap();
    let output = folder.path().join("output");
    let file = fs::File::create(&output).unwrap();
    let mut command = lockstep(&["explore"]);
    let process = Process::spawn(command.args(arguments).stderr(file.try_clone().unwrap()).stdout(file)).unwrap();
    let what = format!("explore prints {awaited}");
    let printed = eventually(&what, async || {
        let text = fs::read_to_string(&output).unwrap();
        if text.contains(awaited) && text.ends_with('\n') { Ok(text) } else { Err(text) }
    })
    .await;
    (process, printed)
}

fn links(text: &str) -> Vec<&str> {
    text.split_whitespace().filter(|word| word.starts_with("http://")).collect()
}

#[tokio::test]
async fn listens_on_loopback_unless_told_otherwise() {
    // If the port is taken, the error names the address in place of the link.
    let (_explorer, printed) = explore(&[], ":7421").await;
    assert!(printed.contains("127.0.0.1:7421"), "{printed}");
}

#[tokio::test]
async fn a_busy_port_is_a_clear_error() {
    let holder = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = holder.local_addr().unwrap().to_string();
    let finished = run(&mut lockstep(&["explore", "timer-releases", "--listen", &address])).await;
    assert_eq!((finished.code, finished.stdout.as_str()), (Some(2), ""));
    for part in [&address, "in use", "--listen"] {
        assert!(finished.stderr.contains(part), "{}", finished.stderr);
    }
}

#[tokio::test]
async fn other_sites_and_bad_paths_are_refused() {
    let (_explorer, printed) = explore(&["--listen", "127.0.0.1:0"], "http://").await;
    let home = links(&printed)[0];
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let too_long = format!("api/run?id=timer-releases&path={}", "0.".repeat(501));
    for (route, (header, value), status, why) in [
        ("api/scenarios", ("host", "localhost:1"), 200, "timer-releases"),
        ("api/scenarios", ("host", "rebound.example"), 403, "only to localhost"),
        ("stateright/0/", ("sec-fetch-site", "cross-site"), 403, "Other sites"),
        ("", ("sec-fetch-site", "cross-site"), 200, "<!doctype html>"),
        ("stateright/9999/", ("accept", "*/*"), 404, "no such page"),
        ("api/run?id=timer-releases&path=-1", ("accept", "*/*"), 400, "numbers with dots"),
        (&too_long, ("accept", "*/*"), 400, "at most 500 steps"),
    ] {
        let response = client.get(format!("{home}{route}")).header(header, value).send().await.unwrap();
        assert_eq!(response.status(), status, "{route} with {header}: {value}");
        assert!(response.text().await.unwrap().contains(why), "{route} with {header}: {value}");
    }
}

#[tokio::test]
async fn a_deployment_that_can_stall_gets_a_link_to_its_counterexample() {
    let folder = Scratch::new("explore").unwrap();
    let config = folder.path().join("lockstep.toml");
    let text = r#"
        [nats]
        url = "nats://127.0.0.1:1"
        [services.orders]
        store = "sqlite://orders.db"
        gap = "redeliver"
        max_pending = 1
        [[services.orders.follows]]
        collection = "legacy"
        stream = "TICKETING"
        subjects = ["ticket:updated"]
        key = "id"
        version = "version"
    "#;
    fs::write(&config, text).unwrap();
    let arguments = ["--config", config.to_str().unwrap(), "--listen", "127.0.0.1:0"];
    let (_explorer, printed) = explore(&arguments, "#scenario=").await;
    assert!(printed.contains("violates converges"), "{printed}");
}

#[tokio::test]
async fn mermaid_has_each_step_and_markdown_each_scenario() {
    let folder = Scratch::new("mermaid").unwrap();
    let (plain, markdown) = (folder.path().join("run.mmd"), folder.path().join("runs.md"));
    let named = folder.path().join("<b>;\n%%`.toml");
    fs::write(&named, "protocol = \"reservation\"\nflaw = \"timer-releases\"\n").unwrap();

    let finished = run(lockstep(&["check", "duplicate-never-acked", "--json", "--mermaid"]).arg(&plain)).await;
    let report: Value = serde_json::from_str(&finished.stdout).unwrap();
    let diagram = fs::read_to_string(&plain).unwrap();
    assert!(diagram.starts_with("sequenceDiagram\n") && diagram.contains("loop without end"), "{diagram}");
    for number in 1..=report["counterexample"]["steps"].as_array().unwrap().len() {
        assert!(diagram.contains(&format!(": {number}. ")), "{diagram}");
    }

    run(lockstep(&["check", "timer-releases"]).arg(&named).arg("--mermaid").arg(&markdown)).await;
    let sections = fs::read_to_string(&markdown).unwrap();
    assert_eq!(sections.matches("```mermaid\nsequenceDiagram\n").count(), 2, "{sections}");
    assert!(sections.contains("#60;b#62;#59;#10;#37;#37;") && !sections.contains("<b>"), "{sections}");
    insta::assert_snapshot!(sections.split("\n###").next().unwrap());
}

#[tokio::test]
async fn a_file_that_cannot_be_written_is_named() {
    let folder = Scratch::new("html").unwrap();
    let file = folder.path().join("missing/report.html");
    let finished = run(lockstep(&["check", "timer-releases", "--html"]).arg(&file)).await;
    assert_eq!(finished.code, Some(2));
    assert!(finished.stderr.contains(file.to_str().unwrap()), "{}", finished.stderr);
}

#[tokio::test]
async fn an_export_never_overwrites_a_scenario_or_a_configuration() {
    let folder = Scratch::new("html").unwrap();
    let scenario = "protocol = 'reservation'\n";
    let config = "[nats]\nurl = 'nats://127.0.0.1:1'\n[services.a]\nstore = 'sqlite://a.db'\ncoordinates = ['b']\n\
                  [services.b]\nstore = 'sqlite://b.db'\nparticipant = true\n";
    let files = [("mine.toml", scenario), ("broken.TOML", "protocol ="), ("scenario", scenario), ("conf", config)];
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    for (arguments, why) in [
        (&["--html", "mine.toml", "timer-releases"][..], "is a scenario or a configuration"),
        (&["--mermaid", "broken.TOML", "timer-releases"], "is a scenario or a configuration"),
        (&["--html", "scenario", "timer-releases"], "is a scenario or a configuration"),
        (&["--config", "conf", "--mermaid", "./conf"], "which this command reads"),
        (&["timer-releases", "--html", "out", "--mermaid", "./out"], "both name"),
    ] {
        let finished = run(lockstep(&["check"]).args(arguments).current_dir(folder.path())).await;
        assert_eq!((finished.code, finished.stdout.as_str()), (Some(2), ""), "{arguments:?}");
        assert!(finished.stderr.contains(why), "{}", finished.stderr);
    }
    files.iter().for_each(|(name, text)| assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), *text));
}

#[tokio::test]
async fn markdown_gives_the_bounds_and_claims_nothing_of_a_search_that_was_cut() {
    let folder = Scratch::new("mermaid").unwrap();
    let file = folder.path().join("runs.md");
    let scenarios =
        ["check", "reservation", "reservation-quantities", "max-deliver", "--max-states", "2000", "--mermaid"];
    run(lockstep(&scenarios).arg(&file)).await;
    let text = fs::read_to_string(&file).unwrap();
    let sections: Vec<_> = text.split("### ").skip(1).collect();
    assert!(sections[0].starts_with("reservation is unfinished") && sections[0].contains("cut short"), "{text}");
    assert!(sections[1].starts_with("reservation-quantities holds\n") && sections[1].contains("quantity 2"), "{text}");
    assert!(sections[2].contains("CZQ v1 (both lost)") && !sections[2].contains("under way"), "{text}");
    assert!(sections.iter().all(|section| section.contains("- Bounds: ")), "{text}");
}
