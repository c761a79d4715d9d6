/* Small sets as bit masks, and what else both protocols have. Both models include this file. */

#ifndef INSTANCES
#define INSTANCES 1
#endif
#ifndef CRASHES
#define CRASHES 0
#endif
#ifndef STRAYS
#define STRAYS 0
#endif

#define ONLY(i) (1 << (i))
#define FIRST(n) (ONLY(n) - 1) /* the set 0 .. n - 1 */
#define HAS(set, i) (((set) >> (i)) & 1)
#define LOWEST(set) ((set) & -(set))
#define ADD(set, members) set = set | (members)
#define REMOVE(set, members) set = set & ~(members)

/* Branches on every member of a set, which must not be empty. */
inline pick(member, set) {
    member = 0;
    do
    :: HAS(set, member) -> break
    :: (set) >> (member + 1) -> member++
    od;
    skip /* SPIN lets no `break` lead straight into a d_step */
}

/* Scratch values are used inside one d_step, and are no part of the state. */
hidden int i, j, rest, size;

inline count(set) {
    size = 0;
    rest = set;
    do
    :: rest -> REMOVE(rest, LOWEST(rest)); size++
    :: else -> break
    od;
    skip
}

/* A commit whose result is unknown has a crash's effects, so it draws on the same budget. */
byte crashes;

inline crash() {
    crashes < CRASHES -> crashes++
}
