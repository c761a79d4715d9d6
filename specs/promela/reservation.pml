/* Reservation: a coordinator takes each order through two-phase commit, and participants hold the units. */

#include "sets.pml"

#ifndef ORDERS
#define ORDERS 1
#endif
#ifndef STOCK
#define STOCK 1, 1
#define PARTICIPANTS 2
#endif
#ifndef DEADLINES
#define DEADLINES 1
#endif
#ifndef HOLD_TIMER
#define HOLD_TIMER 1
#endif
#ifndef MANUAL
#define MANUAL 0
#endif
#ifndef RETURNS
#define RETURNS 0
#endif
#ifndef NAMED
#define NAMED 0
#endif
#ifndef RESTOCKS
#define RESTOCKS 0
#endif

#define sound 1
#define timer_releases 2
#define decision_not_stored 3
#define anonymous_holds 4
#define retry_takes_another 5
#define reserve_at_once 6
#define blind_write 7
#ifndef FLAW
#define FLAW sound
#endif
#if !FLAW
#error "this model has no such flaw"
#endif

/* A link is one order at one participant. */
#define LINKS (ORDERS * PARTICIPANTS)
#define LINK(order, participant) ((order) * PARTICIPANTS + (participant))
#define LINKS_OF(order, participants) ((participants) << LINK(order, 0))
#define EVERYONE FIRST(PARTICIPANTS)
#if LINKS < 1 || LINKS > 15
#error "ORDERS times PARTICIPANTS must be 1 to 15"
#endif

mtype = { absent, reserving, held, committing, committed, aborting, aborted, assigned, returned, released };
mtype = { Place, Confirm, GiveUp, Resend, Reserve, Commit, Abort, Yes, No, Assigned, Released, Ask, HoldTimer, Return };
mtype = { ForeignReserve, ForeignAbort };

#define UNDECIDED(phase) (phase == reserving || phase == held)
#define COMMITS(phase) (phase == committing || phase == committed)
#define ABORTS(phase) (phase == aborting || phase == aborted)
#define TAKEN(state) (state == assigned || state == returned)

/* The coordinator's database. */
mtype phase[ORDERS] = absent;
byte answered[ORDERS]; /* who has voted yes or, once the order is decided, who has acknowledged */

/* The participants' databases. */
byte stock[PARTICIPANTS] = { STOCK };
byte unheld[PARTICIPANTS]; /* the set of free units */
mtype hold[LINKS] = absent;
byte units[LINKS];
bool retiring, retired; /* of the first participant's first unit */

/* For each kind of message, the links that have one in flight. Delivery leaves it there. */
short reserves, commits, aborts, yeses, noes, assigneds, releaseds, asks;

/* History, which only the properties read. */
short promised; /* links of undecided orders whose participant has held a unit */
bool cut_short; /* a deadline or a cancel has aborted an order, or an operator has retired a unit */
bool decided_once = true, ignores_strays = true;

/* Removes an order's messages that can no longer change anything. */
inline sweep(order) {
    /* Links whose vote no longer counts. */
    rest = LINKS_OF(order, (phase[order] == reserving -> answered[order] : EVERYONE));
    REMOVE(yeses, rest);
    REMOVE(noes, rest);
#if FLAW != retry_takes_another
    for (i : LINK(order, 0) .. LINK(order, PARTICIPANTS - 1)) {
        REMOVE(reserves, (hold[i] == absent -> 0 : rest & ONLY(i)))
    }
#endif
    /* Links that have acknowledged the decision. */
    rest = LINKS_OF(order, (UNDECIDED(phase[order]) -> 0 : answered[order]));
#if FLAW != anonymous_holds
    REMOVE(commits, rest);
#endif
    REMOVE(aborts, rest);
    REMOVE(assigneds, rest);
    REMOVE(releaseds, rest);
    REMOVE(asks, rest)
}

inline receive(messages, kind) {
    messages -> pick(o, messages); p = o % PARTICIPANTS; o = o / PARTICIPANTS; input = kind
}

/* ---- Coordinator ---- */

/* Whom the order waits for: the next participant while it reserves, and all the silent ones after that. */
#define SILENT (EVERYONE & ~next_answered)
#define AWAITED (next_phase == reserving && FLAW != reserve_at_once -> LOWEST(SILENT) : SILENT)
#define WRITES (next_phase != loaded_phase || next_answered != loaded_answered)
#define UNCHANGED (phase[o] == loaded_phase && answered[o] == loaded_answered)

inline enter(new_phase) {
    next_phase = new_phase;
    next_answered = 0;
    tell = AWAITED
}

inline coordinate() {
    if
    :: next_phase == absent && input == Place -> enter(reserving)
    :: next_phase == absent && input == GiveUp && MANUAL -> next_phase = aborted; next_answered = EVERYONE
    :: next_phase == reserving && input == Yes && HAS(AWAITED, p) ->
        ADD(next_answered, ONLY(p));
        if
        :: SILENT -> tell = (FLAW == reserve_at_once -> 0 : AWAITED)
        :: !SILENT && MANUAL -> next_phase = held
        :: else -> enter(committing)
        fi
    :: next_phase == reserving && input == No && HAS(AWAITED, p) -> enter(aborting)
    :: UNDECIDED(next_phase) && input == GiveUp -> enter(aborting)
    :: next_phase == held && input == Confirm -> enter(committing)
    :: next_phase == committing && input == Assigned ->
        ADD(next_answered, ONLY(p));
        next_phase = (SILENT -> committing : committed)
    :: next_phase == aborting && input == Released ->
        ADD(next_answered, ONLY(p));
        next_phase = (SILENT -> aborting : aborted)
    :: next_phase != absent && input == Resend -> tell = AWAITED
    :: (COMMITS(next_phase) || ABORTS(next_phase)) && input == Ask -> tell = ONLY(p)
    :: else
    fi
}

/* A turn that finds its row changed does nothing. Its input is still there to be received again. */
inline commit() {
    if
    :: WRITES && (UNCHANGED || FLAW == blind_write) ->
        decided_once = decided_once &&
            (!COMMITS(phase[o]) || COMMITS(next_phase)) &&
            (!ABORTS(phase[o]) || ABORTS(next_phase)) &&
            (COMMITS(phase[o]) || !COMMITS(next_phase) || !(LINKS_OF(o, EVERYONE) & ~promised));
        cut_short = cut_short || input == GiveUp;
        REMOVE(promised, (UNDECIDED(next_phase) -> 0 : LINKS_OF(o, EVERYONE)));
        phase[o] = next_phase;
        answered[o] = next_answered
    :: else -> tell = (WRITES -> 0 : tell)
    fi
}

inline send() {
    if
    :: next_phase == reserving -> ADD(reserves, LINKS_OF(o, tell))
    :: COMMITS(next_phase) -> ADD(commits, LINKS_OF(o, tell))
    :: ABORTS(next_phase) -> ADD(aborts, LINKS_OF(o, tell))
    :: else
    fi
}

/* An instance remembers nothing between turns, so a crash and its restart are one step. */
proctype coordinator() {
    mtype input, loaded_phase, next_phase;
    byte o, p, loaded_answered, next_answered, tell;
    bool paused; /* between load and commit, where other instances may run */

    do
    :: atomic {
        if
        :: paused -> paused = false
        :: else ->
            if
            :: receive(yeses, Yes)
            :: receive(noes, No)
            :: receive(assigneds, Assigned)
            :: receive(releaseds, Released)
            :: receive(asks, Ask)
            :: pick(o, FIRST(ORDERS));
                if
                :: input = (phase[o] == absent -> Place : Resend)
                :: MANUAL && phase[o] == held -> input = Confirm
                /* A cancel, or any input that finds the order past its deadline. */
                :: MANUAL || (DEADLINES && UNDECIDED(phase[o])) -> input = GiveUp
                fi
            fi;
            d_step {
                loaded_phase = phase[o]; next_phase = phase[o];
                loaded_answered = answered[o]; next_answered = answered[o];
                coordinate();
                p = 0;
                paused = INSTANCES > 1 && WRITES
            }
        fi;
        if
        :: paused
        :: else ->
#if FLAW == decision_not_stored
            d_step { if :: !UNDECIDED(next_phase) -> send() :: else fi };
#endif
            if
            :: d_step { commit(); send() }
            :: WRITES && crashes < CRASHES -> crash(); if :: skip :: d_step { commit() } fi
            fi;
            d_step {
                sweep(o);
                input = 0; o = 0; tell = 0; loaded_phase = 0; next_phase = 0; loaded_answered = 0; next_answered = 0
            }
        fi
    }
    od
}

/* ---- Participants ---- */

#define HERE LINK(o, p)
#define WANTED (NAMED && unheld[p] -> unheld[p] & ONLY(stock[p] - 1) : LOWEST(unheld[p]))

/* A retiring unit leaves its pool as soon as no order has it. */
inline finish_retiring() {
    if
    :: retiring && HAS(unheld[0], 0) -> REMOVE(unheld[0], ONLY(0)); retiring = false; retired = true
    :: else
    fi
}

inline take_unit() {
    ADD(units[HERE], WANTED);
    REMOVE(unheld[p], units[HERE]);
    hold[HERE] = held;
    ADD(promised, (phase[o] == reserving -> ONLY(HERE) : 0))
}

inline free_units(new_state) {
    ADD(unheld[p], units[HERE]);
    units[HERE] = 0;
    hold[HERE] = new_state;
    finish_retiring()
}

inline take_any_held_unit() {
    j = HERE;
    for (i : 0 .. ORDERS - 1) {
        j = (hold[LINK(i, p)] == held && units[LINK(i, p)] -> LINK(i, p) : j)
    }
    rest = LOWEST(units[j]);
    REMOVE(units[j], rest);
    ADD(units[HERE], rest);
    hold[HERE] = assigned
}

inline participate() {
    if
    :: hold[HERE] == absent && input == Reserve && WANTED -> take_unit()
    :: hold[HERE] == absent && input == Reserve && !WANTED -> free_units(released)
    :: (hold[HERE] == absent || hold[HERE] == held) && input == Abort -> free_units(released)
    :: hold[HERE] == assigned && input == Return -> free_units(returned)
#if FLAW == anonymous_holds
    :: (hold[HERE] == held || hold[HERE] == assigned) && input == Commit -> take_any_held_unit()
#else
    :: hold[HERE] == held && input == Commit -> hold[HERE] = assigned
#endif
#if FLAW == timer_releases
    :: hold[HERE] == held && input == HoldTimer -> free_units(released)
#endif
#if FLAW == retry_takes_another
    :: hold[HERE] == held && input == Reserve -> take_unit()
#endif
    :: else
    fi
}

/* The answer follows from the stored hold, so a repeated message gets the same one. */
inline answer() {
    if
    :: input == Reserve && hold[HERE] != released -> ADD(yeses, ONLY(HERE))
    :: input == Reserve && hold[HERE] == released -> ADD(noes, ONLY(HERE))
    :: input == Commit && TAKEN(hold[HERE]) -> ADD(assigneds, ONLY(HERE))
    :: input == Abort && hold[HERE] == released -> ADD(releaseds, ONLY(HERE))
    :: input == HoldTimer && hold[HERE] == held -> ADD(asks, ONLY(HERE))
    :: else
    fi
}

/* One process for each link: turns at a participant are atomic, whichever process takes them. */
proctype participant(byte o, p) {
    mtype input;

    do
    :: atomic {
        if
        :: HAS(reserves, HERE) -> input = Reserve
        :: HAS(commits, HERE) -> input = Commit
        :: HAS(aborts, HERE) -> input = Abort
        :: HOLD_TIMER && hold[HERE] == held -> input = HoldTimer
        :: RETURNS && hold[HERE] == assigned -> input = Return
        fi;
        if
        :: d_step { participate(); answer(); sweep(o); input = 0 }
        :: d_step { crash(); participate(); sweep(o); input = 0 }
        fi
    }
    /* Another database uses this order's id, or a client returns what the order does not have. */
    :: atomic {
        STRAYS && hold[HERE] != absent ->
        if
        :: input = ForeignReserve
        :: input = ForeignAbort
        :: hold[HERE] != assigned -> input = Return
        fi;
        d_step {
            j = hold[HERE]; size = units[HERE];
            participate();
            ignores_strays = ignores_strays && hold[HERE] == j && units[HERE] == size;
            input = 0
        }
    }
    od
}

proctype operator() {
    do
    :: d_step { stock[0] && !retiring && !retired -> retiring = true; cut_short = true; finish_retiring() }
    :: d_step { retiring || retired -> ADD(unheld[0], retired); retiring = false; retired = false }
    od
}

/* ---- Network and properties ---- */

proctype network() {
    do
    :: d_step {
        reserves | commits | aborts | yeses | noes | assigneds | releaseds | asks ->
        reserves = 0; commits = 0; aborts = 0; yeses = 0; noes = 0; assigneds = 0; releaseds = 0; asks = 0
    }
    od
}

/* `atomic` is a keyword of Promela. */
hidden byte atomic_, exclusive, conserved, sells_out;
hidden byte taken, let_go, owned, total, possible, sold, ended;

proctype properties() {
    do
    :: d_step {
        possible = (NAMED -> 1 : ORDERS);
        atomic_ = true; exclusive = true; conserved = true; sold = 0; ended = 0;
        for (i : 0 .. ORDERS - 1) {
            taken = 0; let_go = 0;
            for (j : LINK(i, 0) .. LINK(i, PARTICIPANTS - 1)) {
                taken = taken + TAKEN(hold[j]);
                let_go = let_go + (hold[j] == released)
            }
            /* The client is told the stored phase. */
            atomic_ = atomic_ && !(taken && let_go) &&
                (phase[i] != committed || taken == PARTICIPANTS) && (phase[i] != aborted || !taken);
            sold = sold + (phase[i] == committed);
            ended = ended + (phase[i] == committed || phase[i] == aborted)
        }
        for (j : 0 .. PARTICIPANTS - 1) {
            owned = 0;
            count(unheld[j]);
            total = size;
            for (i : 0 .. ORDERS - 1) {
                count(units[LINK(i, j)]);
                exclusive = exclusive && size <= 1 && !(owned & units[LINK(i, j)]);
                ADD(owned, units[LINK(i, j)]);
                total = total + size
            }
            conserved = conserved && total == stock[j] - (j == 0 && retired);
            possible = (stock[j] < possible -> stock[j] : possible)
        }
        sells_out = cut_short || ended < ORDERS || sold >= possible;

        assert(atomic_);
        assert(exclusive);
        assert(conserved);
        assert(decided_once);
        assert(sells_out);
        assert(ignores_strays)
    }
    od
}

init {
    byte n;

    atomic {
        for (n : 0 .. PARTICIPANTS - 1) { unheld[n] = FIRST(stock[n]) }
        for (n : 1 .. INSTANCES) { run coordinator() }
        for (n : 0 .. LINKS - 1) { run participant(n / PARTICIPANTS, n % PARTICIPANTS) }
#if RESTOCKS
        run operator();
#endif
        run network();
        run properties()
    }
}
