/// An edition of the rules. A journal entry is judged by the one that wrote it, so that a mended rule does not make an
/// old store fail its audit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Edition {
    /// The rules of release 0.1.
    First,
    /// These refuse three things that the first took: a yes that does not match its reserve, a reserve that does not
    /// match its hold, and a return that names a unit of several pools.
    Second,
}

impl Edition {
    /// The edition that services run.
    pub const CURRENT: Self = Self::Second;
}
