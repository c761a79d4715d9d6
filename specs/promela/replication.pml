/* Replication: an owner numbers each key's versions, a broker carries them, and a replica applies them in order. */

#include "sets.pml"

#ifndef KEYS
#define KEYS 1
#endif
#ifndef VERSIONS
#define VERSIONS 2
#endif
#ifndef REPAIR
#define REPAIR 0
#endif
#ifndef BROKER_LOSS
#define BROKER_LOSS 0
#endif
#ifndef DELETES
#define DELETES 0
#endif
#ifndef POISON
#define POISON 0
#endif

#define park 1
#define redeliver 2
#ifndef GAP
#define GAP park
#endif
#if !GAP
#error "GAP must be park or redeliver"
#endif

#define sound 1
#define no_version_check 2
#define blind_write 3
#define publish_before_commit 4
#define not_durable 5
#define no_queue_group 6
#ifndef FLAW
#define FLAW sound
#endif
#if !FLAW
#error "this model has no such flaw"
#endif

/* An event is one version of one key. Each has a value of its own, which is never 0, or is a delete. */
#define EVENTS (KEYS * VERSIONS)
#define EVENT(key, version) ((key) * VERSIONS + (version) - 1)
#define EVENTS_OF(key, versions) ((versions) << EVENT(key, 1))
#define KEY(event) ((event) / VERSIONS)
#define VERSION(event) ((event) % VERSIONS + 1)
#define DELETED 255
#define VALUE(event) (DELETES && VERSION(event) % 3 == 2 -> DELETED : 10 * ((event) + 1))
#if EVENTS < 1 || EVENTS > 14
#error "KEYS times VERSIONS must be 1 to 14"
#endif

/* The stream has one entry for each event, and one more for an event that is published twice. */
#define SPARE EVENTS
#define EVENT_IN(entry) (entry == SPARE -> repeated : entry)
#ifndef MAX_PENDING
#define MAX_PENDING (EVENTS + 1)
#endif

#if FLAW == no_queue_group
#define SUBSCRIPTIONS INSTANCES
#else
#define SUBSCRIPTIONS 1
#endif

/* The owner's database. */
byte owner_version[KEYS];
byte written[EVENTS];
short outbox;

/* The broker. Each set holds entries, in no order. */
short stream;
short unreadable;
byte repeated;
bool has_repeated, has_lost;
bool subscribed[SUBSCRIPTIONS];
short pending[SUBSCRIPTIONS], acknowledged[SUBSCRIPTIONS];

/* The replica's database, and which of its instances run. */
byte version[KEYS], value[KEYS];
short parked, dead_letters; /* events */
byte running;

/* Messages in flight. Delivery leaves them there. */
short deliveries[SUBSCRIPTIONS], acks[SUBSCRIPTIONS]; /* entries */
short requests;                                       /* events: "send me this one and those after it" */
short repairs;                                        /* events */

/* History, which only the properties read. */
short heard; /* entries whose acknowledgement has reached the broker */
bool in_order_once = true, only_missed = true, ignores_strays = true;

/* Removes the messages that can no longer change anything. */
inline sweep() {
    rest = 0;
#if FLAW != no_version_check
    for (i : 0 .. KEYS - 1) { ADD(rest, EVENTS_OF(i, FIRST(version[i]))) }
    ADD(rest, parked);
    REMOVE(repairs, rest);
    ADD(rest, HAS(rest, repeated) << SPARE);
#endif
    for (i : 0 .. SUBSCRIPTIONS - 1) {
        REMOVE(deliveries[i], acknowledged[i] & rest);
        REMOVE(acks[i], acknowledged[i])
    }
    skip
}

/* ---- Owner ---- */

#define NEXT EVENT(k, owner_version[k] + 1)
#define CURRENT (owner_version[k] == 0 -> DELETED : written[EVENT(k, owner_version[k])])

/* The record and its event are stored together, so a crash leaves both or neither. */
inline write(new_value, if_version) {
    if
    :: if_version == owner_version[k] && new_value != CURRENT ->
        written[NEXT] = new_value;
        ADD(outbox, ONLY(NEXT));
        owner_version[k]++
    :: else
    fi
}

proctype writer(byte k) {
    do
#if FLAW == publish_before_commit
    :: d_step { owner_version[k] < VERSIONS && !HAS(stream, NEXT) -> ADD(stream, ONLY(NEXT)) }
    :: d_step { owner_version[k] < VERSIONS && HAS(stream, NEXT) -> written[NEXT] = VALUE(NEXT); owner_version[k]++ }
#else
    :: d_step { owner_version[k] < VERSIONS -> write(VALUE(NEXT), owner_version[k]) }
    :: d_step {
        STRAYS && owner_version[k] < VERSIONS -> j = owner_version[k];
        write(CURRENT, j);
        write(VALUE(NEXT), j + 1);
        ignores_strays = ignores_strays && owner_version[k] == j
    }
#endif
    od
}

proctype owner() {
    byte e;

    do
    /* Pipelined publishes can fail in the middle, so events leave the outbox in any order. */
    :: atomic { outbox -> pick(e, outbox); ADD(stream, ONLY(e)); REMOVE(outbox, ONLY(e)); e = 0 }
    /* A publish whose result was unknown, or whose mark a crash prevented, is made again. */
    :: atomic { stream && !has_repeated -> pick(repeated, stream); ADD(stream, ONLY(SPARE)); has_repeated = true }
    :: atomic {
        requests -> pick(e, requests);
        d_step { ADD(repairs, EVENTS_OF(KEY(e), FIRST(owner_version[KEY(e)])) & ~FIRST(e)); sweep(); e = 0 }
    }
    od
}

/* ---- Broker ---- */

#define UNACKNOWLEDGED (stream & ~acknowledged[s])

proctype subscription(byte s) {
    byte e;

    do
    /* A first delivery needs a free slot. A redelivery, after the acknowledgement wait, has one already. */
    :: atomic {
        subscribed[s] && UNACKNOWLEDGED & ~deliveries[s] -> pick(e, UNACKNOWLEDGED & ~deliveries[s]);
        d_step {
            count(pending[s]);
            if
            :: HAS(pending[s], e) || size < MAX_PENDING ->
                only_missed = only_missed && (has_lost || !HAS(heard, e));
                ADD(pending[s], ONLY(e));
                ADD(deliveries[s], ONLY(e))
            :: else
            fi;
            e = 0
        }
    }
    :: atomic {
        acks[s] & pending[s] -> pick(e, acks[s] & pending[s]);
        d_step { REMOVE(pending[s], ONLY(e)); ADD(acknowledged[s], ONLY(e)); ADD(heard, ONLY(e)); sweep(); e = 0 }
    }
    od
}

inline forget(entries) {
    for (i : 0 .. SUBSCRIPTIONS - 1) {
        REMOVE(pending[i], entries);
        REMOVE(acknowledged[i], entries)
    }
    has_lost = true
}

proctype faults() {
    byte e;

    do
    /* The network loses every message in flight. */
    :: d_step {
        requests = 0;
        for (i : 0 .. SUBSCRIPTIONS - 1) { deliveries[i] = 0; acks[i] = 0 }
        repairs = 0
    }
    /* An operator drops a dead letter, and so lets repair fetch that version. */
    :: d_step { REPAIR && dead_letters -> dead_letters = 0 }
    /* The broker loses its acknowledgements, its last entry (which may be any), or everything. */
    :: atomic {
        BROKER_LOSS && !has_lost && stream ->
        if
        :: d_step { forget(stream) }
        :: pick(e, stream); d_step { forget(ONLY(e)); REMOVE(stream, ONLY(e)); e = 0 }
        :: d_step { forget(stream); stream = 0 }
        fi
    }
    od
}

/* ---- Replica ---- */

#define MINE (me % SUBSCRIPTIONS)
#define PARKED_HERE (parked & EVENTS_OF(KEY(e), FIRST(VERSIONS)))
#define UNCHANGED (version[KEY(e)] == loaded_version && PARKED_HERE == loaded_parked)

mtype = { Apply, Duplicate, Park, Leave, Bury };

inline replicate() {
    if /* In a d_step, the first row that fits is taken. */
    :: to_acknowledge & unreadable -> outcome = Bury
    :: FLAW == no_version_check || VERSION(e) == loaded_version + 1 -> outcome = Apply
    :: VERSION(e) <= loaded_version || HAS(loaded_parked, e) -> outcome = Duplicate
    :: else -> outcome = (GAP == park -> Park : Leave)
    fi
}

inline apply(event) {
    in_order_once = in_order_once && VERSION(event) == version[KEY(event)] + 1;
    version[KEY(event)] = VERSION(event);
    value[KEY(event)] = VALUE(event);
    REMOVE(parked, ONLY(event))
}

/* A turn that finds its rows changed does nothing. Its input is still there to be received again. */
inline commit() {
    if
    :: (outcome == Apply || outcome == Park) && !UNCHANGED && FLAW != blind_write -> outcome = Leave
    :: else
    fi;
    if
    :: outcome == Apply ->
        apply(e);
        j = e + 1;
        do
        :: HAS(loaded_parked, j) -> apply(j); j++
        :: else -> break
        od
    :: outcome == Park -> ADD(parked, ONLY(e))
    :: outcome == Bury -> ADD(dead_letters, ONLY(e))
    :: else
    fi;
    skip
}

inline end_turn() {
    sweep();
    e = 0; to_acknowledge = 0; outcome = 0; loaded_version = 0; loaded_parked = 0
}

inline go_down() {
    REMOVE(running, ONLY(me));
#if FLAW == not_durable
    if
    :: !running -> subscribed[0] = false; pending[0] = 0; acknowledged[0] = 0; deliveries[0] = 0; acks[0] = 0
    :: else
    fi;
#endif
    end_turn()
}

proctype replica(byte me) {
    byte e, loaded_version;
    short to_acknowledge, loaded_parked;
    mtype outcome;
    bool paused; /* between load and commit, where other instances may run */

    do
    :: d_step { !HAS(running, me) -> ADD(running, ONLY(me)); subscribed[MINE] = true }
    :: d_step { HAS(running, me) && crashes < CRASHES -> crash(); paused = false; go_down() }
    /* A gap or a digest can prompt a request at any moment. */
    :: atomic {
        REPAIR && HAS(running, me) && !paused -> pick(e, FIRST(KEYS));
        ADD(requests, (version[e] < VERSIONS -> ONLY(EVENT(e, version[e] + 1)) & ~dead_letters : 0));
        e = 0
    }
    :: atomic {
        HAS(running, me) && (paused || deliveries[MINE] || repairs) ->
        if
        :: paused -> paused = false
        :: else ->
            if
            :: deliveries[MINE] -> pick(e, deliveries[MINE]); to_acknowledge = ONLY(e); e = EVENT_IN(e)
            :: repairs -> pick(e, repairs)
            fi;
            d_step {
                loaded_version = version[KEY(e)];
                loaded_parked = PARKED_HERE;
                replicate();
                paused = INSTANCES > 1 && (outcome == Apply || outcome == Park)
            }
        fi;
        if
        :: paused
        :: d_step { !paused -> commit(); ADD(acks[MINE], (outcome == Leave -> 0 : to_acknowledge)); end_turn() }
        :: d_step { !paused && crashes < CRASHES -> commit(); crash(); go_down() }
        fi
    }
    od
}

/* ---- Properties ---- */

hidden byte never_leads, faithful;

proctype properties() {
    do
    :: d_step {
        never_leads = true; faithful = true;
        for (i : 0 .. KEYS - 1) {
            never_leads = never_leads && version[i] <= owner_version[i];
            faithful = faithful && (version[i] == 0 || value[i] == written[EVENT(i, version[i])])
        }

        assert(never_leads);
        assert(in_order_once);
        assert(faithful);
        assert(only_missed);
        assert(ignores_strays)
    }
    od
}

init {
    byte n;

    atomic {
#if POISON
        pick(n, FIRST(EVENTS));
        unreadable = ONLY(n);
#endif
        for (n : 0 .. KEYS - 1) { run writer(n) }
        for (n : 0 .. SUBSCRIPTIONS - 1) { run subscription(n) }
        for (n : 0 .. INSTANCES - 1) { run replica(n) }
        run owner();
        run faults();
        run properties()
    }
}
