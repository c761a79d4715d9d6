//! The stateright [`Model`]: instances that run turns, a network, crashes and restarts.
//!
//! Like the production driver, it is one piece of code for all four machines, and knows nothing of their rules. A
//! [`World`] adds what is particular to a protocol.

mod actions;
mod apply;
mod key;
pub(crate) mod machines;
mod memo;
mod pruning;
mod state;
mod transition;
mod turns;
mod world;

use std::hash::Hash;
use std::mem::discriminant;
use std::ops::Range;

use smallvec::SmallVec;
use stateright::{Model, Property};

pub(crate) use self::machines::Machines;
use self::machines::{Breach, Party, Service, Trigger, WitnessSpec};
pub(crate) use self::memo::{Interner, Memo};
pub(crate) use self::state::{Action, End, MessageId, Process, RowId, State, TurnId};
pub(crate) use self::transition::{Log, Transition};
pub(crate) use self::turns::TurnPlan;
use self::turns::{MessageNote, RowNote};
pub(crate) use self::world::World;
use crate::search::{Marks, Searchable};
use crate::variant::{Invariant, Lapse};
use crate::{Claim, Reductions, Stage, Variant};

/// The most safety properties that a scenario can have.
pub(crate) const MAX_CLAIMS: usize = 16;

/// One function for each position of a property, because stateright's conditions cannot capture anything.
macro_rules! for_each_claim {
    ($holds:ident) => {
        $crate::system::for_each_claim!($holds: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($holds:ident: $($claim:literal)*) => {
        [$(Self::$holds::<$claim> as fn(&Self, &Self::State) -> bool),*]
    };
}
pub(crate) use for_each_claim;

/// What a scenario chooses, other than its protocol and that protocol's own bounds.
pub(crate) struct Setup {
    pub variant: Variant,
    pub reductions: Reductions,
    /// The safety properties, and last the liveness property.
    pub claims: Vec<Claim>,
    pub invariants: Vec<Invariant>,
    pub max_crashes: u8,
}

pub(crate) struct System<W: Machines> {
    pub world: W,
    pub services: Vec<Service>,
    pub variant: Variant,
    pub reductions: Reductions,
    /// The safety properties, and last the liveness property.
    pub claims: Vec<Claim>,
    pub witnesses: Vec<WitnessSpec<W>>,
    invariants: Vec<Invariant>,
    max_crashes: u8,
    /// The processes of each service, and the service of each process.
    processes_of: Vec<Range<usize>>,
    service_of: Vec<usize>,

    rows: Interner<W::Row, RowNote>,
    messages: Interner<W::Message, MessageNote>,
    /// What symmetry compares: parts of rows, and messages, without their subjects' ids.
    anonymous_rows: Interner<W::Row>,
    anonymous_messages: Interner<W::Message>,
    turns: boxcar::Vec<TurnPlan<W>>,
    reactions: Memo<(RowId, MessageId), SmallVec<[TurnId; 2]>>,
    external_turns: Memo<(usize, RowId), Vec<TurnId>>,
    futures: Option<pruning::Futures>,
}

impl<W: World> System<W> {
    pub fn new(world: W, setup: Setup) -> Self {
        let Setup { variant, reductions, claims, invariants, max_crashes } = setup;
        let services = world.services();
        let (mut processes_of, mut service_of) = (Vec::new(), Vec::new());
        for (index, service) in services.iter().enumerate() {
            processes_of.push(service_of.len()..service_of.len() + service.instances);
            service_of.resize(service_of.len() + service.instances, index);
        }
        let mut system = Self {
            services,
            variant,
            reductions,
            claims,
            witnesses: world.witnesses(),
            invariants,
            max_crashes,
            processes_of,
            service_of,
            rows: Interner::default(),
            messages: Interner::default(),
            anonymous_rows: Interner::default(),
            anonymous_messages: Interner::default(),
            turns: boxcar::Vec::new(),
            reactions: Memo::default(),
            external_turns: Memo::default(),
            futures: None,
            world,
        };
        system.futures = pruning::Futures::of(&system);
        system
    }

    /// The safety properties that the stored state breaks.
    pub fn breaches(&self, state: &State<W>) -> Vec<Breach> {
        let mut breaches = Vec::new();
        W::check_state(self, state, &mut breaches);
        if !self.invariants.is_empty() {
            let (stores, told) = (W::stores(self, state), W::told(self, state));
            breaches.extend(self.invariants.iter().filter_map(|invariant| {
                Some(Breach { property: invariant.claim.name, fact: (invariant.check)(&stores, &told).err()? })
            }));
        }
        breaches
    }

    fn holds<const CLAIM: usize>(&self, state: &State<W>) -> bool {
        self.violated(state) & (1 << CLAIM) == 0
    }
}

impl<W: Machines> System<W> {
    pub fn initial(&self) -> State<W> {
        let process =
            |&service: &usize| if self.services[service].starts_later { Process::Down } else { Process::Idle };
        State {
            rows: self.world.initial_rows().iter().map(|row| self.row_id(row)).collect(),
            network: SmallVec::new(),
            processes: self.service_of.iter().map(process).collect(),
            crashes: 0,
            broken: 0,
            environment: W::Environment::default(),
        }
    }

    pub fn service_of(&self, process: usize) -> usize {
        self.service_of[process]
    }

    /// The processes that can stand for a party.
    pub fn processes(&self, party: Party) -> Range<usize> {
        match party {
            Party::Service(service) => self.processes_of[service].clone(),
            Party::Instance(service, instance) => {
                let process = self.processes_of[service].start + instance;
                process..process + 1
            }
            Party::Client | Party::Timer | Party::Broker => 0..0,
        }
    }

    pub fn is_up(&self, state: &State<W>, party: Party) -> bool {
        state.processes[self.processes(party)].iter().any(|process| *process != Process::Down)
    }

    /// Whether a crash and the restart after it are one action. Nothing can tell such a service from a slow one.
    pub fn restarts_at_once(&self, process: usize) -> bool {
        self.reductions.quick_restarts && !self.services[self.service_of[process]].is_observable
    }

    fn mark(&self, breach: &Breach) -> Marks {
        self.claims.iter().position(|claim| claim.name == breach.property).map_or(0, |index| 1 << index)
    }
}

impl<W: World> Model for System<W> {
    type State = State<W>;
    type Action = Action<W::Event>;

    fn init_states(&self) -> Vec<State<W>> {
        vec![self.initial()]
    }

    fn actions(&self, state: &State<W>, actions: &mut Vec<Self::Action>) {
        self.enabled(state, actions);
    }

    fn next_state(&self, state: &State<W>, action: Self::Action) -> Option<State<W>> {
        Some(Transition::apply(self, state, action, None))
    }

    /// The safety properties. stateright's `eventually` misses loops, so liveness is for [`crate::search`] alone.
    fn properties(&self) -> Vec<Property<Self>> {
        let conditions = for_each_claim!(holds);
        let safety = &self.claims[..self.claims.len() - 1];
        safety.iter().zip(conditions).map(|(claim, condition)| Property::always(claim.name, condition)).collect()
    }
}

impl<W: World> Searchable for System<W> {
    fn key(&self, state: &State<W>, key: &mut Vec<u8>) {
        self.write_key(state, key);
    }

    fn is_mirror(&self, state: &State<W>, action: Self::Action) -> bool {
        let (Action::Receive(process, _) | Action::Turn(process, ..) | Action::Start(process) | Action::Crash(process)) =
            action
        else {
            return false;
        };
        let (process, service) = (usize::from(process), self.service_of[usize::from(process)]);
        self.has_symmetric_instances(service)
            && state.processes[self.processes_of[service].start..process].contains(&state.processes[process])
    }

    fn is_fault(&self, action: Self::Action) -> bool {
        match action {
            Action::Turn(_, _, End::Crash(_) | End::Unsure { .. }) => true,
            Action::Crash(_) | Action::LoseAll | Action::Lose(_) => true,
            Action::Event(event) => W::is_fault(event),
            Action::Turn(_, _, End::Finish | End::Pause(_)) => false,
            Action::Receive(..) | Action::Arrive(_) | Action::Start(_) => false,
        }
    }

    fn is_flawed(&self, before: &State<W>, action: Self::Action, after: &State<W>) -> bool {
        let is_checked = !self.variant.is_blind() && !self.variant.has(Lapse::UncheckedUpdate);
        let is_flawed_turn = |process, doing, turn: &TurnPlan<W>, end| match doing {
            // A sound turn also commits after an application has changed what its writes do not depend on.
            Process::Stepped(..) if is_checked && self.world.is_shared(self.service_of(process)) => false,
            // Only a blind commit gets to overwrite a row that has changed since it was loaded.
            Process::Stepped(..) => {
                turn.stages(doing, end).contains(&Stage::Commit) && before.rows[turn.slot] != turn.before
            }
            _ => turn.flawed || turn.commit_at().is_some_and(|commit| commit > 0),
        };
        W::is_flawed(self, before, action, after)
            || matches!(action, Action::Turn(process, turn, end)
                if is_flawed_turn(usize::from(process), before.processes[usize::from(process)], self.turn(turn), end))
    }

    fn violated(&self, state: &State<W>) -> Marks {
        self.breaches(state).iter().fold(Marks::from(state.broken), |marks, breach| marks | self.mark(breach))
    }

    fn kind(&self, action: Self::Action) -> impl Hash {
        match action {
            Action::Turn(_, turn, _) => (discriminant(&action), Some(self.turn(turn).outcome), None),
            Action::Event(event) => (discriminant(&action), None, Some(discriminant(&event))),
            _ => (discriminant(&action), None, None),
        }
    }

    fn is_similar(&self, one: Self::Action, other: Self::Action) -> bool {
        let summary = |action| {
            let Action::Turn(process, turn, end) = action else { return None };
            let turn = self.turn(turn);
            let address = self.address(turn.message);
            Some((process, address.from, address.subject, turn.outcome, end))
        };
        summary(one).is_some() && summary(one) == summary(other)
    }

    fn is_goal(&self, state: &State<W>) -> bool {
        W::unmet_goals(self, state).next().is_none()
    }

    fn can_saturate(&self) -> bool {
        self.reductions.eager_sends && self.world.is_monotonic()
    }

    fn only_sends(&self, state: &State<W>, action: Self::Action) -> bool {
        let Action::Turn(process, turn, End::Finish) = action else { return false };
        let turn = self.turn(turn);
        state.processes[usize::from(process)] == Process::Idle
            && turn.effects[..] == [Stage::Send]
            && turn.sends.iter().any(|sent| !state.network.contains(sent))
    }

    fn witnessed(&self, state: &State<W>, action: Self::Action) -> Marks {
        let is_committed = |turn, done| self.turn(turn).commit_at().is_some_and(|commit| commit < done);
        let crash = || self.witnesses_where(|trigger| matches!(trigger, Trigger::Crash));
        match action {
            Action::Turn(process, turn, end @ (End::Finish | End::Pause(_))) => {
                let was_refused = matches!(state.processes[usize::from(process)], Process::Refused(_));
                let conflict =
                    if was_refused { self.witnesses_where(|trigger| matches!(trigger, Trigger::Conflict)) } else { 0 };
                conflict | if end == End::Finish { self.turn(turn).witnesses } else { 0 }
            }
            Action::Turn(_, turn, End::Crash(done)) if is_committed(turn, done) => crash(),
            Action::Crash(process) => match state.processes[usize::from(process)] {
                Process::Stepped(turn, done) if is_committed(turn, done) => crash(),
                _ => 0,
            },
            Action::Event(event) => {
                self.witnesses_where(|trigger| matches!(trigger, Trigger::Event(is) if is(&state.environment, event)))
            }
            _ => 0,
        }
    }
}
