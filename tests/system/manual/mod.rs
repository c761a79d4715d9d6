//! The README and the manual say what is true.
//!
//! Every `console` block of a tested page is typed into one shell, in an empty folder, and must print what the page
//! shows. There, `…` stands for any text, and alone on a line for any lines.

mod links;
mod restore;
mod shell;
mod transcript;

use std::fs;

pub use self::shell::Shell;
pub use self::transcript::entries;
use crate::harness::checkout;
use inlockstep_sandbox::PostgresServer;

async fn follow(page: &str) {
    follow_in(Shell::start(), page).await;
}

async fn follow_in(mut shell: Shell, page: &str) {
    let entries = entries(&fs::read_to_string(checkout(page)).unwrap());
    assert!(!entries.is_empty(), "{page} has no commands");
    for entry in entries {
        shell.enter(&entry).await;
    }
}

#[tokio::test]
async fn the_readmes_commands_print_what_it_shows() {
    follow("README.md").await;
}

#[tokio::test]
async fn the_tutorials_commands_print_what_it_shows() {
    follow("docs/start.md").await;
}

#[tokio::test]
async fn the_guide_to_an_applications_tables_prints_what_it_shows() {
    let server = PostgresServer::start().unwrap();
    let mut shell = Shell::start();
    shell.export("SERVER", server.url("").trim_end_matches('/'));
    follow_in(shell, "docs/tables.md").await;
}

#[tokio::test]
async fn the_guide_to_designs_prints_what_it_shows() {
    follow("docs/designs.md").await;
}

#[tokio::test]
async fn the_checkout_guides_commands_print_what_it_shows() {
    follow("docs/checkout.md").await;
}
