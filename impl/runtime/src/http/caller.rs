//! Whose request it is, and what their token reaches.

use std::collections::BTreeSet;
use std::fmt;

use inlockstep_protocol::Name;

use super::problem::{Code, Problem};
use crate::config::{Allowance, Right};

pub(super) struct Caller {
    /// None where no token is needed.
    pub(super) token: Option<Name>,
    pub(super) allowance: Allowance,
}

impl Caller {
    /// The only collections or participants over which it has `right`, which may be none. `None` means all.
    pub(super) fn limits(&self, right: Right) -> Option<BTreeSet<&Name>> {
        match &self.allowance {
            // The gate has let the read token through only with a `GET` or a `HEAD`.
            Allowance::Everything | Allowance::Reading => None,
            Allowance::Scopes(scopes) => {
                scopes.iter().filter(|scope| scope.right == right).map(|scope| scope.only.as_ref()).collect()
            }
        }
    }

    /// Whether it has `right` over this collection or participant.
    pub(super) fn may(&self, right: Right, subject: &Name) -> bool {
        self.limits(right).is_none_or(|names| names.contains(subject))
    }

    pub(super) fn require(&self, right: Right, subject: &Name) -> Result<(), Problem> {
        if self.may(right, subject) { Ok(()) } else { Err(self.lacks(format_args!("{right}:{subject}"))) }
    }

    pub(super) fn lacks(&self, scope: impl fmt::Display) -> Problem {
        let token = self.token.as_ref().map_or("", Name::as_str);
        Code::Forbidden.because(format_args!("the token `{token}` lacks the scope `{scope}`"))
    }
}
