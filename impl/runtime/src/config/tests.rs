use std::time::Duration;

use super::*;

const FOLLOW: &str = "[[services.orders.follows]]\nstream = 'S'\nsubjects = ['a']\nkey = 'id'\nversion = 'v'\n";

/// The example, with `from` replaced.
fn edited(from: &str, to: &str) -> Result<Config, ConfigError> {
    assert!(Config::EXAMPLE.contains(from), "the example has no {from}");
    Config::parse(&Config::EXAMPLE.replacen(from, to, 1), "/etc/lockstep")
}

fn name(text: &str) -> Name {
    text.parse().unwrap()
}

#[test]
fn the_example_shows_the_defaults() {
    let example = Config::parse(Config::EXAMPLE, "/").unwrap();
    let mut bare = Config::parse("[services.s]\nstore = 'sqlite://s'\nparticipant = true", "/").unwrap();
    assert_eq!(bare.services[&name("s")].max_pending, example.services[&name("orders")].max_pending);
    assert_eq!(bare.nats.url, example.nats.url);
    bare.services = example.services.clone();
    assert_eq!(format!("{bare:?}"), format!("{example:?}"));
    assert_eq!(example.timing.ack_wait, Duration::from_secs(30));
}

#[test]
fn each_mistake_gets_its_line_and_cause() {
    let store = "store = \"sqlite://data/store.db\"";
    let follow = |rest: &str| format!("{FOLLOW}{rest}\n[services.store]");
    let pay = |keys: &str| format!("[services.pay]\n{keys}\n[services.store]");
    let token = |name: &str, keys: &str| format!("[tokens.{name}]\nsecret = 's'\n{keys}\n[nats]");
    #[rustfmt::skip]
    let mistakes = [
        ("max_pending =", "max_pendng =", "at `services.orders`: unknown key `max_pendng`; did you mean `max_pending`?"),
        ("\"park\"", "\"prak\"", "unknown value `prak`; did you mean `park`?"),
        ("= 1000", "= 0", "0 is not from 1 to 1000000"),
        ("\"30s\"", "30", "expected a duration with its unit"),
        ("\"30s\"", "\"0s\"", "a duration is from 1ms to 366d"),
        ("\"127.0.0.1:7420\"", "\"7420\"", "`7420` is not an IP address and port"),
        ("\"lockstep\"", "\"lock.step\"", "at `namespace`"),
        ("nats://", "http://", "expected nats://HOST:PORT"),
        ("# ca =", "cert =", "a certificate needs its `key`"),
        ("# token =", "read_token =", "set `token` too"),
        ("[nats]", &token("a", ""), "missing key `allow`"),
        ("[nats]", &token("a", "allow = []"), "list at least one scope"),
        ("[nats]", &token("a", "allow = ['order:write']"), "unknown scope `order:write`; did you mean `orders:write`?"),
        ("[nats]", &token("a", "allow = ['orders']"), "unknown scope `orders`"),
        ("[nats]", &token("a", "allow = ['operate:store']"), "unknown scope `operate:store`"),
        ("[nats]", &token("a", "allow = ['records:read:']"), "after `records:read:`"),
        ("[nats]", &token("a", "allow = ['status', 'records:read:ticket']"), "allow[1]`: unknown collection `ticket`"),
        ("[nats]", &token("a", "allow = ['stock:read:tickets']"), "unknown participant `tickets`"),
        ("[nats]", &token("token", "allow = ['status']"), "journals use this name"),
        ("[nats]", &token("a", "allow = ['status']\n[tokens.b]\nsecret = 's'\nallow = ['operate']"), "the same as `a`"),
        ("# token = { env", "token = { evn", "did you mean `env`?"),
        ("\"store\", ", "\"stroe\", ", "at `services.orders.coordinates[0]`: unknown service `stroe`; did you mean `store`?"),
        ("\"store\", ", "\"tickets\", ", "`tickets` is no participant"),
        ("\"store\", ", "\"delivery\", ", "`delivery` is listed twice"),
        ("replicates = [\"tickets", "replicates = [\"ticket", "did you mean `tickets`?"),
        ("participant = true", "participant = true\nowns = ['tickets']", "a collection has one owner"),
        ("participant = true", "participant = true\ncoordinates = ['delivery']", "a namespace has one coordinator"),
        ("participant = true", "external = true", "an external service is only a participant"),
        (store, "", "missing key `store`"),
        (store, "store = 'sqlite://./data//delivery.db'", "has this store too"),
        (store, "store = 'data/store.db'", "expected sqlite://PATH"),
        (store, "store = 'postgres://h/d?sslmode=verify'", "unknown sslmode `verify`"),
        ("[services.store]", "[services.idle]\n[services.store]", "it has no role"),
        ("[services.store]", &follow("collection = 'old'").replace("version = 'v'", ""), "holds its version"),
        ("[services.store]", &follow("collection = 'old'\nformat = 'debezium'"), "brings its own versions"),
        ("[services.store]", &follow("collection = 'old'\nformat = 'debezum'"), "`debezium`"),
        ("[services.store]", &follow("collection = 'old'\nvalue = { heder = 'a' }"), "`header`"),
        ("[services.store]", &follow("collection = 'tickets'"), "list it in `replicates`"),
        ("[services.store]", &follow("collection = 'old'").replace("['a']", "['a b']"), "is not a NATS subject"),
        ("participant = true", "participant = true\nreturns = true", "a built-in participant needs none"),
        ("participant = true", "participant = true\nurl = 'http://h'", "an external service is only a participant"),
        ("[services.store]", &pay("external = true\ntimeout = '1s'"), "this is for a service that has a `url`"),
        ("[services.store]", &pay("url = 'pay.internal'"), "expected https://HOST/PATH"),
        ("[services.store]", &pay("url = 'https://pay internal'"), "it is no URL"),
        ("[services.store]", &pay("url = 'https://h:99999/'"), "its port is no number"),
        ("[services.store]", &pay("url = 'https://me:secret@h'"), "a URL takes no login"),
        ("[services.store]", &pay("url = 'http://h'\nca = 'ca.pem'"), "no certificate would be checked"),
        ("[services.store]", &pay("url = 'http://h'\ntoken = 'two words'"), "a token is one word"),
        ("[services.store]", &pay("url = 'http://h'\nmax_concurrent = 0"), "0 is not from 1 to 10000"),
    ];
    for (from, to, cause) in mistakes {
        let error = edited(from, to).expect_err(to).to_string();
        assert!(error.contains(cause) && error.starts_with("configuration, line "), "{to}: {error}");
    }
}

#[test]
fn a_secret_is_needed_only_when_it_is_used() {
    let config = edited("\"sqlite://data/store.db\"", "{ env = 'LOCKSTEP_TEST_UNSET' }").unwrap();
    assert_eq!(config.store_address(&name("orders")).unwrap().to_string(), "sqlite:///etc/lockstep/data/orders.db");
    assert_eq!(
        config.store_address(&name("store")).unwrap_err().to_string(),
        "configuration, at `services.store.store`: the environment variable LOCKSTEP_TEST_UNSET is not set"
    );
}

#[test]
fn a_secret_file_may_have_a_byte_order_mark_and_a_line_ending() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("token"), "\u{feff}hunter2\r\n").unwrap();
    let config = Config::parse(&format!("token = {{ file = 'token' }}\n{}", Config::EXAMPLE), folder.path()).unwrap();
    assert_eq!(config.reveal_token().unwrap().as_deref(), Some("hunter2"));
}

#[test]
fn no_error_or_debug_output_shows_a_secret() {
    let (url, store) = ("nats://127.0.0.1:4222", "sqlite://data/store.db");
    for (from, to) in [
        ("# token =", "token = '27182818' #"),
        ("# token =", "token = 27182818 #"),
        ("# token =", "token = '27182818 x' #"),
        ("# token =", "token = x27182818 #"),
        ("[nats]", "[tokens.a]\nsecret = '27182818'\nallow = ['status']\n[nats]"),
        ("[nats]", "[tokens]\na = '27182818'\n[nats]"),
        (url, "nats://me:27182818@h"),
        (url, "nats://me:1/27182818@h"),
        (url, "27182818@h:port"),
        (store, "postgres://me:27182818@h/d"),
        (store, "postgres://me:x@27182818@h/d"),
        (store, "postgres://h/d?password=27182818&colour=red"),
        (store, "postgres://h/d?password=27182818@x"),
        (store, "postgres://h/d?user=me@corp&password=27182818"),
        ("[services.store]", "[services]\nt = 'postgres://me:27182818@h/d'\n[services.store]"),
        ("# ca =", "credentials = '-----BEGIN USER NKEY SEED----- 27182818' #"),
        (store, "mysql://me:27182818@h/d"),
    ] {
        let shown = format!(
            "{:?}",
            edited(from, to).map(|config| {
                let servers = config.nats_connection().map(|(_, servers)| servers);
                (servers, config.store_address(&name("store")), config)
            })
        );
        assert!(!shown.contains("27182818"), "{shown}");
    }
}

#[test]
fn selecting_services_skips_external_ones_and_suggests_names() {
    let config = edited("store = \"sqlite://data/store.db\"", "external = true").unwrap();
    assert_eq!(config.select(&[""; 0]).unwrap(), ["delivery", "orders", "tickets"].map(name));
    assert_eq!(config.select(&["order"]).unwrap_err().to_string(), "unknown service `order`; did you mean `orders`?");
    assert!(config.select(&["store"]).unwrap_err().to_string().contains("external"));
}
