//! The routes, with the shapes of their requests and answers. A doc comment on a shape is its text in `/openapi.json`.

mod bulk;
mod changes;
mod dead_letters;
mod erasures;
mod holds;
mod orders;
mod process;
mod records;
mod status;
mod stock;
mod table_status;
mod unsettled;

use super::table::Table;

pub(super) fn add_all(table: &mut Table) {
    records::add(table);
    bulk::add(table);
    erasures::add(table);
    dead_letters::add(table);
    changes::add(table);
    stock::add(table);
    holds::add(table);
    orders::add(table);
    unsettled::add(table);
    status::add(table);
    // Last, since it serves the description of all routes.
    process::add(table);
}
