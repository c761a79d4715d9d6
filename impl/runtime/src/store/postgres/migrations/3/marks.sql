-- Schema 3: what tells that a database has gone back, and what its recovery leaves.

-- Each epoch's last synced commit, for good. Only the epoch's own instance writes its row, until a fence does.
CREATE TABLE epochs (id BIGINT PRIMARY KEY, revision BIGINT NOT NULL, position BIGINT NOT NULL);

-- The commits of other databases that this one has heard of.
CREATE TABLE peer_marks (
    database_id TEXT NOT NULL, epoch BIGINT NOT NULL, position BIGINT NOT NULL, PRIMARY KEY (database_id, epoch)
);

-- It has a row from when the database is found to have gone back, until it is recovered.
CREATE TABLE fence (id BIGINT PRIMARY KEY, evidence TEXT NOT NULL);

CREATE TABLE unsettled (kind TEXT NOT NULL, subject TEXT NOT NULL, detail TEXT NOT NULL, PRIMARY KEY (kind, subject));

-- When a collection's owner was last recovered. Replicas have this too.
CREATE TABLE recoveries (collection TEXT PRIMARY KEY, at BIGINT NOT NULL);

-- The database that an owner has last heard from under each replica's name.
CREATE TABLE replica_databases (service TEXT PRIMARY KEY, database_id TEXT NOT NULL);

-- What a hold keeps for a coordinator that may forget its order.
ALTER TABLE holds ADD COLUMN participants TEXT;
ALTER TABLE holds ADD COLUMN reductions TEXT;
