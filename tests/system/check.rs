//! `lockstep check` and `lockstep scenarios`.

use std::fs;

use inlockstep_sandbox::{Process, Scratch};
use serde_json::{Value, json};

use crate::harness::{PATIENCE, eventually, lockstep, run, run_within, until};

const ENDLESS: &str = "protocol = 'reservation'\norders = 5\nstock = [3, 3, 3]\ncrashes = 3";
const VAST: &str = "protocol = 'reservation'\norders = 32\nstock = [32, 32, 32, 32, 32, 32, 32, 32]";
const FLAWED: &str = "protocol = 'reservation'\nflaw = 'timer-releases'";

fn objects(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Runs `lockstep check` in a folder that has these files.
async fn check(files: &[(&str, &str)], arguments: &str) -> (i32, String, String) {
    let folder = Scratch::new("check").unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let mut command = lockstep(&["check"]);
    let finished =
        run_within(4 * PATIENCE, command.args(arguments.split_whitespace()).current_dir(folder.path())).await;
    (finished.code.unwrap(), finished.stdout, finished.stderr)
}

#[tokio::test]
async fn with_no_arguments_every_listed_scenario_that_is_not_deep_is_as_expected() {
    let listed = objects(&run(&mut lockstep(&["scenarios", "--json"])).await.stdout);
    let flaw = listed.iter().find(|scenario| scenario["name"] == "no-outbox").unwrap();
    assert_eq!(
        [&flaw["protocol"], &flaw["flaw"], &flaw["deep"]],
        [&json!("replication"), &json!("no-outbox"), &json!(false)]
    );

    let (code, stdout, stderr) = check(&[], "").await;
    assert_eq!((code, stderr.as_str()), (0, ""), "{stdout}");
    let rows = stdout.lines().skip(1).map_while(|row| row.split_whitespace().next());
    let quick = listed.iter().filter(|scenario| scenario["deep"] == false);
    assert_eq!(rows.collect::<Vec<_>>(), quick.map(|scenario| scenario["name"].as_str().unwrap()).collect::<Vec<_>>());

    let manual = include_str!("../../docs/guarantees.md");
    let listed: Vec<_> = manual.lines().filter_map(|line| line.strip_prefix("| `re")?.split_once('`')).collect();
    assert!(listed.len() >= 8, "{listed:?}");
    for (name, line) in listed {
        let row =
            stdout.lines().map(|row| Vec::from_iter(row.split_whitespace())).find(|row| row[0] == format!("re{name}"));
        assert!(
            row.as_ref().is_some_and(|row| row[1] == "holds" && line.ends_with(&format!(" {} |", row[2]))),
            "{row:?}"
        );
    }
}

#[tokio::test]
async fn a_long_search_shows_its_progress_on_a_terminal() {
    let folder = Scratch::new("terminal").unwrap();
    let screen = folder.path().join("screen");
    fs::write(folder.path().join("endless.toml"), ENDLESS).unwrap();
    let mut terminal = std::process::Command::new("script");
    // Only the terminal's hangup ends the search, and under `nohup` it would ignore that.
    let command = r#"echo $$ >pid; exec env --default-signal=HUP "$LOCKSTEP" check endless.toml --threads 1"#;
    terminal.args(["--quiet", "--command", command, "/dev/null"]);
    terminal.env("LOCKSTEP", lockstep(&[]).get_program()).env("TERM", "xterm").current_dir(folder.path());
    terminal.stdin(std::process::Stdio::null()).stdout(fs::File::create(&screen).unwrap());
    let terminal = Process::spawn(&mut terminal).unwrap();
    let shown = || String::from_utf8_lossy(&fs::read(&screen).unwrap()).into_owned();
    eventually("progress", async || shown().contains("Ctrl-C stops").then_some(()).ok_or_else(shown)).await;

    drop(terminal);
    let search = format!("/proc/{}/exe", fs::read_to_string(folder.path().join("pid")).unwrap().trim());
    until("the search has ended", async || fs::read_link(&search).is_err()).await;
}

#[tokio::test]
async fn deep_adds_the_slow_scenarios() {
    let (code, stdout, _) = check(&[], "no-outbox --deep --max-states 100 --json").await;
    let names: Vec<_> = objects(&stdout).iter().map(|report| report["scenario"].clone()).collect();
    assert_eq!(
        (code, json!(names)),
        (
            3,
            json!([
                "no-outbox",
                "replication-deep",
                "replication-recovery-deep",
                "reservation-deep",
                "reservation-changes-deep"
            ])
        )
    );
}

#[tokio::test]
async fn a_violation_gives_status_1_and_its_transcript() {
    for (file, property) in
        [(FLAWED, "atomic"), ("protocol = 'replication'\nflaw = 'no-version-check'", "in-order-once")]
    {
        let (code, stdout, _) = check(&[("mine.toml", file)], "mine.toml").await;
        assert_eq!(code, 1);
        for part in ["  [flaw]", &format!("This breaks `{property}`"), "lockstep explore mine.toml"] {
            assert!(stdout.contains(part), "no {part:?} in {stdout}");
        }
    }
}

#[tokio::test]
async fn json_has_the_verdict_the_bounds_and_the_counterexample() {
    let (code, stdout, _) = check(&[], "duplicate-never-acked reservation-manual --json").await;
    let [flawed, sound] = &objects(&stdout)[..] else { panic!("{stdout}") };
    assert_eq!((code, &flawed["ok"], &flawed["verdict"]), (0, &json!(true), &json!("violated")));
    let counterexample = &flawed["counterexample"];
    assert_eq!(counterexample["property"], "converges");
    let looping = &counterexample["steps"][counterexample["loop_start"].as_u64().unwrap() as usize];
    assert!(looping.as_str().unwrap().ends_with("again"), "{looping}");

    assert_eq!([&sound["verdict"], &sound["counterexample"]], [&json!("holds"), &Value::Null]);
    assert_eq!([&sound["bounds"]["stock"], &sound["bounds"]["manual"]], [&json!([1, 1]), &json!(true)]);
    assert_eq!([&sound["properties"][0]["name"], &sound["properties"][0]["result"]], ["atomic", "holds"]);
    assert_eq!([&sound["witnesses"][0]["name"], &sound["witnesses"][0]["reached"]], [&json!("commit"), &json!(true)]);
}

#[tokio::test]
async fn bad_input_wins_over_a_violation_and_that_over_a_cut() {
    let files = [
        ("endless.toml", ENDLESS),
        ("flawed.toml", FLAWED),
        ("unmet.toml", "protocol = 'reservation'\nexpect = 'atomic'"),
        ("bad.toml", "protocol = 'reservation'\nodrers = 2"),
    ];
    for (arguments, status) in [
        ("endless.toml --max-states 1000", 3),
        ("endless.toml --max-seconds 0.2 --threads 1", 3),
        ("endless.toml flawed.toml --max-states 1000", 1),
        ("unmet.toml", 1),
        ("flawed.toml bad.toml", 2),
        ("missing.toml", 2),
        ("no-such-scenario", 2),
        ("--threads 0", 2),
        ("--max-seconds soon", 2),
        ("reservation-manual --simulate 0.2", 3),
        ("reservation --engine stateright --max-states 1000", 3),
        ("flawed.toml --engine stateright", 1),
        ("--max-memory plenty", 2),
        ("--max-memory 0", 2),
        ("--engine tlc", 2),
        ("--seed 1", 2),
        ("--simulate 1 --engine stateright", 2),
    ] {
        let (code, stdout, stderr) = check(&files, arguments).await;
        assert_eq!(code, status, "{arguments}: {stdout}{stderr}");
        assert!(status != 3 || stdout.contains("INCOMPLETE") && !stdout.contains(" holds "), "{stdout}");
        assert!(status != 2 || stdout.is_empty() && stderr.starts_with("error: "), "{stderr}");
    }
}

#[tokio::test]
async fn stateright_gives_a_verdict_on_safety_and_none_on_liveness() {
    let (code, stdout, _) = check(&[], "reservation-manual timer-releases --engine stateright --json").await;
    let [sound, flawed] = &objects(&stdout)[..] else { panic!("{stdout}") };
    assert_eq!(
        (code, json!([sound["engine"], sound["verdict"], flawed["verdict"]])),
        (0, json!(["stateright", "holds", "violated"]))
    );
    let liveness = sound["properties"].as_array().unwrap().last().unwrap();
    assert_eq!([&liveness["name"], &liveness["result"]], ["settles", "unknown"]);

    let (code, stdout, _) = check(&[], "no-outbox --engine stateright").await;
    assert!(code == 3 && stdout.contains("its liveness needs --engine lockstep"), "{code}: {stdout}");
}

#[tokio::test]
async fn a_simulation_reports_the_seed_that_repeats_it() {
    let simulate = async |seed: &str| {
        let (code, stdout, _) =
            check(&[("flawed.toml", FLAWED)], &format!("flawed.toml --simulate 300 --json {seed}")).await;
        assert_eq!(code, 1, "{stdout}");
        objects(&stdout).remove(0)
    };
    let first = simulate("").await;
    let again = simulate(&format!("--seed {}", first["seed"])).await;
    assert_eq!([&first["engine"], &first["counterexample"]["property"]], ["simulation", "atomic"]);
    assert_eq!([&again["states"], &again["counterexample"]], [&first["states"], &first["counterexample"]]);
}

#[tokio::test]
async fn every_engine_stops_at_max_memory() {
    for engine in ["--engine lockstep", "--engine stateright", "--simulate 300"] {
        let (code, stdout, _) = check(&[("vast.toml", VAST)], &format!("vast.toml {engine} --max-memory 50MB")).await;
        assert!(code == 3 && stdout.contains("INCOMPLETE: stopped at --max-memory"), "{engine}: {code}: {stdout}");
    }
}

#[tokio::test]
async fn a_search_that_would_run_out_of_address_space_ends_in_a_report_and_the_next_one_runs() {
    let folder = Scratch::new("memory").unwrap();
    fs::write(folder.path().join("vast.toml"), VAST).unwrap();
    let mut shell = std::process::Command::new("sh");
    shell
        .args(["-c", r#"ulimit -v 300000 && exec "$LOCKSTEP" check vast.toml reservation-manual --threads 64 --json"#]);
    let finished = run(shell.env("LOCKSTEP", lockstep(&[]).get_program()).current_dir(folder.path())).await;
    let results: Vec<_> =
        objects(&finished.stdout).iter().map(|report| json!([report["verdict"], report["cut"]])).collect();
    let expected = json!([["incomplete", "max-memory"], ["holds", null]]);
    assert_eq!((finished.code, json!(results)), (Some(3), expected), "{}", finished.stderr);
}

#[tokio::test]
async fn a_flaw_that_never_acts_gets_a_warning() {
    let idle = format!("{FLAWED}\nhold_timer = false");
    let (code, stdout, stderr) = check(&[("idle.toml", &idle)], "idle.toml").await;
    assert!(code == 0 && stdout.contains("holds, but VACUOUSLY"), "{code}: {stdout}");
    assert!(stderr.starts_with("warning: idle: the verdict is vacuous"), "{stderr}");

    let (_, stdout, stderr) = check(&[("idle.toml", &idle)], "idle.toml timer-releases --json").await;
    let vacuous: Vec<_> = objects(&stdout).iter().map(|report| report["vacuous"].clone()).collect();
    assert_eq!((json!(vacuous), stderr.lines().count()), (json!([true, false]), 1));
}

#[tokio::test]
async fn ctrl_c_ends_in_an_incomplete_verdict() {
    let folder = Scratch::new("interrupt").unwrap();
    let stdout = folder.path().join("stdout");
    fs::write(folder.path().join("endless.toml"), ENDLESS).unwrap();
    let mut command = lockstep(&["check", "no-outbox", "endless.toml", "--json", "--threads", "1"]);
    let mut process =
        Process::spawn(command.current_dir(folder.path()).stdout(fs::File::create(&stdout).unwrap())).unwrap();
    let printed = || fs::read_to_string(&stdout).unwrap();
    eventually("the first verdict", async || printed().ends_with('\n').then_some(()).ok_or_else(printed)).await;

    process.interrupt().unwrap();
    let status = eventually("the end", async || process.exit_status().unwrap().ok_or_else(printed)).await;
    let report = &objects(&printed())[1];
    assert_eq!(
        (status.code(), &report["verdict"], &report["cut"]),
        (Some(3), &json!("incomplete"), &json!("interrupted"))
    );
}

#[tokio::test]
async fn a_configuration_that_redelivers_stalls_until_repair_or_for_good() {
    let owner = "[services.tickets]\nstore = 'sqlite://t.db'\nowns = ['tickets']\n";
    let follows =
        "[[services.orders.follows]]\ncollection = 'legacy'\nstream = 'S'\nsubjects = ['s']\nkey = 'id'\nversion = 'v'";
    for (gap, source, status, warning) in [
        ("park", "replicates = ['tickets']", 0, None),
        ("redeliver", "replicates = ['tickets']", 0, Some("can stall until the next repair")),
        ("park", follows, 0, None),
        ("redeliver", follows, 1, Some("can stall for good")),
    ] {
        let config = format!("{owner}[services.orders]\nstore = 'sqlite://o.db'\ngap = '{gap}'\n{source}");
        let (code, stdout, stderr) = check(&[("lockstep.toml", &config)], "--config lockstep.toml").await;
        assert_eq!(code, status, "{stdout}{stderr}");
        assert!(stdout.contains(&format!("bounds: 1 key, 2 versions, gap {gap}, max_pending 1")), "{stdout}");
        assert!(warning.map_or(!stdout.contains("stall"), |warning| stdout.contains(warning)), "{stdout}");
    }
}

#[tokio::test]
async fn a_configurations_participants_are_checked() {
    let config =
        "[services.orders]\nstore = 'sqlite://o.db'\ncoordinates = ['seats']\n[services.seats]\nexternal = true";
    let (code, stdout, stderr) = check(&[("lockstep.toml", config)], "--config lockstep.toml --json").await;
    let stocks: Vec<_> = objects(&stdout).iter().map(|report| report["bounds"]["stock"].clone()).collect();
    assert_eq!((code, json!(stocks)), (0, json!([[1], [1]])), "{stderr}");
}

#[tokio::test]
async fn a_flaw_that_does_no_harm_is_told_with_the_bounds_that_show_it() {
    let (code, stdout, stderr) = check(&[("a.toml", "protocol = 'replication'\nflaw = 'no-outbox'")], "a.toml").await;
    assert!(code == 0 && stdout.contains("holds, but NOT WITH crashes = 1"), "{code}: {stdout}");
    assert!(stderr.ends_with("it breaks `converges` with `crashes = 1`\n"), "{stderr}");
}

#[tokio::test]
async fn property_chooses_the_counterexample() {
    let (code, stdout, _) = check(&[], "timer-releases --property refines-tcommit").await;
    assert!(code == 0 && stdout.contains("This breaks `refines-tcommit`"), "{code}: {stdout}");
    assert!(stdout.contains("lockstep check timer-releases --property atomic"), "{stdout}");
    let (code, _, stderr) = check(&[], "timer-releases --property atomc").await;
    assert!(code == 2 && stderr.contains("did you mean `atomic`?"), "{code}: {stderr}");
}

#[tokio::test]
async fn a_folder_stands_for_its_scenario_files() {
    let files = [("b.toml", FLAWED), ("a.toml", "protocol = 'replication'"), ("notes.md", "# Ours")];
    let (code, stdout, _) = check(&files, ". --json").await;
    let verdicts: Vec<_> =
        objects(&stdout).iter().map(|report| json!([report["scenario"], report["verdict"]])).collect();
    assert_eq!((code, json!(verdicts)), (1, json!([["a", "holds"], ["b", "violated"]])));
    let (code, _, stderr) = check(&files[2..], ".").await;
    assert!(code == 2 && stderr.contains("has no `.toml` file"), "{code}: {stderr}");
}
