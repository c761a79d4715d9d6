//! The sequences of requests that a participant is put through.

use self::Ask::{Abort, Change, Commit, Reserve, Return};
use self::Line::{Any, Named, UnknownPool, UnknownUnit};
use self::Sender::{Order, OtherDatabase, Rival};

/// How many free units the pool must have, since a commit takes its units for good.
pub(super) const UNITS_NEEDED: u64 = 100;
pub(super) const RACES: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sender {
    Order,
    /// Another order, which wants the same units.
    Rival,
    /// The same order id, from another coordinator's database.
    OtherDatabase,
}

#[derive(Clone, Copy)]
pub(super) enum Line {
    /// This many units, or this many times the amount.
    Any(u32),
    /// The unit at this place among those that were free at the start, or the amount. The place is the line's number.
    Named(usize),
    UnknownUnit,
    UnknownPool,
}

#[derive(Clone, Copy)]
pub(super) enum Ask {
    Reserve(&'static [Line]),
    /// With its revision.
    Change(u32, &'static [Line]),
    Commit,
    Abort,
    Return,
}

pub(super) type Move = (Sender, Ask);

pub(super) struct Family {
    pub title: &'static str,
    /// How many units are free when each sequence starts.
    pub free: usize,
    /// Whether ids are long and full of punctuation, and requests have a member from a later release.
    pub awkward: bool,
    /// Invariant: shortest first, and each prefix is played too. So when the stock is wrong after a sequence, its
    /// last request is the cause.
    pub sequences: Vec<Vec<Move>>,
}

const ONE: Ask = Reserve(&[Any(1)]);

/// For a pool of units.
pub(super) fn families() -> [Family; 5] {
    const SHAPES: [&[Line]; 9] = [
        &[Any(2)],
        &[Any(4)],
        &[Any(1), Any(2)],
        &[Any(2), Any(2)],
        &[Any(1), UnknownPool],
        &[Named(1)],
        &[Any(1), UnknownUnit],
        // Whichever end a participant picks from, the first line must leave the named unit to the second.
        &[Any(1), Named(0)],
        &[Any(1), Named(2)],
    ];
    let own = [(Order, ONE), (Order, Commit), (Order, Abort)];
    let with = |others: &[Move]| [&own, others].concat();
    let rivals = with(&[(Rival, ONE), (Rival, Abort)]);
    let databases = with(&[(OtherDatabase, ONE), (OtherDatabase, Commit), (OtherDatabase, Abort)]);
    let shaped = |lines| {
        let reserve = (Order, Reserve(lines));
        sequences(&[reserve], &[reserve, (Order, Commit), (Order, Abort), (Rival, Reserve(lines))], 2)
    };
    // The first family has played those of one order alone.
    let shared = |mut all: Vec<Vec<Move>>| {
        all.retain(|sequence| sequence.iter().any(|(sender, _)| *sender != Order));
        all
    };

    let family = |title, free, sequences| Family { title, free, awkward: false, sequences };
    [
        family("sequences of one order's reserve, commit and abort", 2, sequences(&own, &own, 4)),
        family("sequences of two orders that want one unit", 1, shared(sequences(&[(Order, ONE)], &rivals, 4))),
        family(
            "sequences of one order id from two databases",
            2,
            shared(sequences(&[(Order, ONE), (Order, Abort)], &databases, 3)),
        ),
        family("sequences with several lines and named units", 3, SHAPES.into_iter().flat_map(shaped).collect()),
        Family {
            awkward: true,
            ..family("sequences with awkward ids and unknown members", 2, sequences(&[(Order, ONE)], &rivals, 2))
        },
    ]
}

/// For a counted pool. It may have no limit, as with payments, so nothing here makes it run out.
pub(super) fn of_amounts() -> [Family; 4] {
    const TWO_LINES: Ask = Reserve(&[Any(1), Any(2)]);
    let [own, _, databases, _, awkward] = families();
    let moves = [ONE, Reserve(&[Any(2)]), TWO_LINES, Commit].map(|ask| (Order, ask));
    let sequences = sequences(&[(Order, ONE), (Order, TWO_LINES)], &moves, 3);
    [
        own,
        databases,
        Family { title: "sequences with several lines and other amounts", free: 0, awkward: false, sequences },
        awkward,
    ]
}

/// A return at each point of an order's life, and what may follow one.
pub(super) fn returns() -> Family {
    let [reserve, commit, abort, give_back] = [ONE, Commit, Abort, Return].map(|ask| (Order, ask));
    let (returned, rival) = ([reserve, commit, give_back], (Rival, ONE));
    let mut sequences = vec![
        vec![give_back],
        vec![reserve, give_back],
        vec![abort, give_back],
        returned.to_vec(),
        vec![reserve, commit, (OtherDatabase, Return)],
    ];
    // The repeat must not free the unit again, which is the rival's by then.
    let after: [&[Move]; 6] = [&[give_back], &[reserve], &[commit], &[abort], &[rival], &[rival, give_back]];
    sequences.extend(after.map(|moves| [&returned, moves].concat()));
    Family { title: "sequences with a return", free: 1, awkward: false, sequences }
}

/// A hold that grows, shrinks and is refused, before and after its commit, with repeats and late requests.
pub(super) fn changes() -> Family {
    const BOTH: &[Line] = &[Named(0), Named(1)];
    let [reserve, first, grow, shrink, regrow, refused, commit, abort] = [
        Reserve(&[Named(0)]),
        Change(1, &[Named(0)]),
        Change(2, BOTH),
        Change(3, &[Named(1)]),
        Change(4, BOTH),
        Change(2, &[Named(0), UnknownPool]),
        Commit,
        Abort,
    ]
    .map(|ask| (Order, ask));
    let stories: [&[Move]; 8] = [
        &[first, first, grow, first, shrink, grow, abort, regrow],
        &[reserve, grow, reserve, (OtherDatabase, Change(3, &[]))],
        &[first, refused, refused, first, shrink],
        &[refused, abort],
        &[refused, commit],
        &[abort, first],
        &[grow, (Order, Change(3, &[])), regrow],
        &[grow, commit, shrink, shrink, grow, regrow],
    ];
    let prefixes = stories.into_iter().flat_map(|story| (1..=story.len()).map(|length| story[..length].to_vec()));
    let mut sequences: Vec<_> = prefixes.collect();
    sequences.sort_by_key(Vec::len);
    Family { title: "sequences with changes", free: 2, awkward: false, sequences }
}

/// Every sequence of at most `length` moves that starts with one of `first` and goes on with any of `then`.
fn sequences(first: &[Move], then: &[Move], length: usize) -> Vec<Vec<Move>> {
    let mut all: Vec<Vec<Move>> = first.iter().map(|first| vec![*first]).collect();
    let mut next = 0;
    while let Some(prefix) = all.get(next).filter(|prefix| prefix.len() < length).cloned() {
        all.extend(then.iter().map(|last| [prefix.as_slice(), &[*last]].concat()));
        next += 1;
    }
    all
}
