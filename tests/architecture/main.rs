//! Dependencies between modules point one way.
//!
//! These tests read the source below the working folder, which Cargo sets to the repository's root.

mod imports;
mod source;

use std::fs;
use std::path::Path;

use self::source::Crate;

#[track_caller]
fn expect_no_circle(source_folder: &str) {
    let imports = imports::between_siblings(&Crate::read(Path::new(source_folder)));
    assert!(!imports.is_empty(), "no import was found in {source_folder}");
    let circular = imports::circular(&imports);
    assert!(circular.is_empty(), "these imports in {source_folder} form circles:\n{}", circular.join("\n"));
}

#[test]
fn the_modules_of_the_runtime_form_no_circle() {
    expect_no_circle("impl/runtime/src");
}

#[test]
fn the_modules_of_the_model_form_no_circle() {
    expect_no_circle("model/src");
}

#[test]
fn the_modules_of_the_protocol_form_no_circle() {
    expect_no_circle("impl/protocol/src");
}

#[test]
fn no_role_names_another() {
    let imports = imports::between_siblings(&Crate::read(Path::new("impl/protocol/src")));
    let roles = ["replication::owner", "replication::replica", "reservation::coordinator", "reservation::participant"];
    assert!(roles.iter().all(|role| imports.keys().any(|(from, _)| from == role)), "a role was not found");
    assert!(!imports.keys().any(|(from, to)| roles.contains(&from.as_str()) && roles.contains(&to.as_str())));
}

#[test]
fn the_driver_does_not_name_nats() {
    let users = Crate::read(Path::new("impl/runtime/src")).modules_naming("driver", "async_nats");
    assert!(users.is_empty(), "the driver knows its transport only as a trait, but {users:?} name async_nats");
}

fn crate_of(files: &[(&str, &str)]) -> Crate {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    Crate::read(folder.path())
}

/// The circular imports of a crate in which `high` imports `low`, and `low` has this text.
fn circles_with(low: &str) -> Vec<String> {
    imports::circular(&imports::between_siblings(&crate_of(&[
        ("lib.rs", "mod high; mod low; pub use high::{Top as Renamed, inner::*}; pub use low::Bottom;"),
        ("high/mod.rs", "pub mod inner; use crate::Bottom; pub struct Top(inner::Deep);"),
        ("high/inner.rs", "use super::Top; pub struct Deep;"),
        ("low.rs", &format!("pub struct Bottom; {low}")),
    ])))
}

#[test]
fn a_circle_is_found_however_it_is_written() {
    assert_eq!(
        circles_with("use crate::high::Top;"),
        ["high -> low: high names crate::Bottom", "low -> high: low names crate::high::Top"]
    );
    for low in [
        "use crate::{Bottom as Same, high::{self}};",
        "use super::high::inner::*;",
        "use crate::Renamed;",
        "use crate::Deep;",
        "use super::*; fn make() -> Renamed {}",
        "fn make() { crate::high::Top::new() }",
        "fn make() { use crate::high::Top; }",
        "fn show() { println!(\"{:?}\", (crate::high::Top, 1)) }",
        "mod nested { impl super::super::high::Top {} }",
        "#[cfg(not(test))] use crate::high::Top;",
    ] {
        assert_eq!(circles_with(low).len(), 2, "{low}");
    }
}

#[test]
fn tests_comments_and_other_crates_make_no_circle() {
    for low in [
        "",
        "#[cfg(test)] mod tests { use crate::high::Top; }",
        "impl Bottom { #[cfg(test)] fn top() -> crate::high::Top {} }",
        "/// See [`crate::high::Top`].\nfn documented() {}",
        "use other::high; fn make() -> high::Top {}",
    ] {
        assert_eq!(circles_with(low), [""; 0], "{low}");
    }
}

#[test]
fn a_long_circle_within_a_folder_is_found_without_its_bystanders() {
    let source = crate_of(&[
        ("lib.rs", "mod store;"),
        ("store/mod.rs", "mod a; mod b; mod c; mod d; use c::C;"),
        ("store/a.rs", "use super::b::B; pub struct A;"),
        ("store/b.rs", "use super::C; pub struct B;"),
        ("store/c.rs", "use crate::store::a::A; pub struct C;"),
        ("store/d.rs", "use super::a::A;"),
    ]);
    let circular = imports::circular(&imports::between_siblings(&source));
    let edges: Vec<&str> = circular.iter().map(|line| line.split_once(": ").unwrap().0).collect();
    assert_eq!(edges, ["store::a -> store::b", "store::b -> store::c", "store::c -> store::a"]);
}

#[test]
fn a_crate_that_a_module_names_is_found() {
    let source = crate_of(&[
        ("lib.rs", "mod driver; mod transport { use async_nats::Client; }"),
        ("driver/mod.rs", "mod delivery; mod queue;"),
        ("driver/delivery.rs", "struct Delivery(Option<async_nats::Subject>);"),
        ("driver/queue.rs", ""),
    ]);
    assert_eq!(source.modules_naming("driver", "async_nats"), ["driver::delivery"]);
}
