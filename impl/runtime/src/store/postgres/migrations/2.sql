-- Lists. Changing the type rewrites the table; an UPDATE would leave its old rows in the new index.
ALTER TABLE records ADD COLUMN live BIGINT NOT NULL DEFAULT 1;
ALTER TABLE records ALTER COLUMN live TYPE BIGINT USING (value IS NOT NULL)::int;
CREATE INDEX records_live ON records (collection, key) WHERE live = 1;
ALTER TABLE replicas ADD COLUMN live BIGINT NOT NULL DEFAULT 1;
ALTER TABLE replicas ALTER COLUMN live TYPE BIGINT USING coalesce(fingerprint <> 3244421341483603138, false)::int;
CREATE INDEX replicas_live ON replicas (collection, key) WHERE live = 1;
CREATE INDEX replica_changes ON replica_journal (seq) WHERE through IS NOT NULL;
CREATE INDEX orders_committed ON orders (seq) WHERE phase = 'committed';
CREATE INDEX orders_unfinished ON orders (phase, (seq + 0)) WHERE due IS NOT NULL;
CREATE INDEX holds_undecided ON holds (order_id) WHERE state = 'held';

CREATE TABLE peers (
    role TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    revision BIGINT NOT NULL,
    database_id TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (role, name)
);
CREATE TABLE peer_journal (
    seq BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at BIGINT NOT NULL,
    role TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    input TEXT COLLATE "C" NOT NULL,
    outcome TEXT COLLATE "C" NOT NULL
);
