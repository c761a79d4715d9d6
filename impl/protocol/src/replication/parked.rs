//! Which parked versions a store must load. A key may have any number, and a step that releases none reads none.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use super::replica::{Replica, State};
use super::{Head, Version};

impl Replica {
    /// Whether an arriving version could be one that is parked. A store loads each of those first.
    pub fn may_be_parked(state: &State, arriving: Version) -> bool {
        Some(arriving) > state.version()
    }

    /// Then it loads the parked versions that the `arriving` ones can release. `read` gives up to `chunk` of them, in
    /// order, from a version on.
    pub fn load_parked<E>(
        &self,
        state: &mut State,
        arriving: &BTreeSet<Version>,
        chunk: usize,
        mut read: impl FnMut(Version) -> Result<Vec<Head>, E>,
    ) -> Result<(), E> {
        let mut unread = self.next(state);
        let mut reach = first_missing(state, unread, arriving);
        let releases = reach > unread;
        while releases && reach >= unread {
            let heads = read(reach)?;
            state.parked.extend(heads.iter().map(|head| (head.version, *head)));
            let Some(last) = heads.last().filter(|_| heads.len() == chunk) else { break };
            unread = last.version.next();
            reach = first_missing(state, reach, arriving);
        }
        Ok(())
    }
}

/// The first version from `from` on that is neither parked nor arriving. Steps on those arrivals stop there.
fn first_missing(state: &State, from: Version, arriving: &BTreeSet<Version>) -> Version {
    let mut version = from;
    while state.parked.contains_key(&version) || arriving.contains(&version) {
        version = version.next();
    }
    version
}
