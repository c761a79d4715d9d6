-- Schema 3: replication.

ALTER TABLE owner_journal ADD COLUMN actor TEXT COLLATE "C";

-- A key's `chain` is that of its `version`, or NULL.
UPDATE records SET chain = NULL WHERE chained <> version;
UPDATE replicas SET chain = NULL WHERE chained <> version;
ALTER TABLE records DROP COLUMN chained;
ALTER TABLE replicas DROP COLUMN chained;
-- A write always makes a chain, so the audit takes the versions that have none as given.
UPDATE owner_journal SET outcome = 'kept', condition = '"any"' WHERE chain IS NULL;

-- A `letter` is 'version', 'payload' or a capture's 'change'. Its `number` is that version, or the payload's hash.
ALTER TABLE dead_letters ADD COLUMN number BIGINT;
UPDATE dead_letters SET letter = substr(letter, 1, 7),
    number = (substr(letter, 9)::numeric + 9223372036854775808) % 18446744073709551616 - 9223372036854775808
    WHERE letter IS NOT NULL AND letter <> 'change';
ALTER TABLE replica_journal ADD COLUMN number BIGINT;
UPDATE replica_journal SET letter = substr(letter, 1, 7),
    number = (substr(letter, 9)::numeric + 9223372036854775808) % 18446744073709551616 - 9223372036854775808
    WHERE letter IS NOT NULL AND letter <> 'change';
-- The entry of a letter has nothing of its event.
UPDATE replica_journal SET chain = NULL, erased = NULL WHERE letter IS NOT NULL;

-- The headers of a followed event, as a JSON object.
ALTER TABLE dead_letters ADD COLUMN headers TEXT COLLATE "C" NOT NULL DEFAULT '{}';

-- An `entry` is a number in a followed stream, and `published` its time there in nanoseconds.
CREATE TABLE stream_tails (consumer TEXT COLLATE "C" PRIMARY KEY, entry BIGINT NOT NULL, published BIGINT NOT NULL);
CREATE TABLE followed_changes (
    collection TEXT COLLATE "C" PRIMARY KEY, revision BIGINT NOT NULL, source TEXT COLLATE "C" NOT NULL,
    entry BIGINT NOT NULL, published BIGINT NOT NULL, source_table TEXT COLLATE "C", vacated TEXT COLLATE "C"
);

-- ANALYZE would copy values and their hashes into pg_statistic, where no erasure reaches them. Giving a column its own
-- type again drops what is there already, and rewrites nothing.
ALTER TABLE records
    ALTER value TYPE TEXT COLLATE "C", ALTER value SET STATISTICS 0,
    ALTER chain TYPE BIGINT, ALTER chain SET STATISTICS 0;
ALTER TABLE owner_journal
    ALTER value TYPE TEXT COLLATE "C", ALTER value SET STATISTICS 0,
    ALTER chain TYPE BIGINT, ALTER chain SET STATISTICS 0;
ALTER TABLE replicas
    ALTER fingerprint TYPE BIGINT, ALTER fingerprint SET STATISTICS 0,
    ALTER chain TYPE BIGINT, ALTER chain SET STATISTICS 0;
ALTER TABLE replica_journal
    ALTER value TYPE TEXT COLLATE "C", ALTER value SET STATISTICS 0,
    ALTER fingerprint TYPE BIGINT, ALTER fingerprint SET STATISTICS 0,
    ALTER chain TYPE BIGINT, ALTER chain SET STATISTICS 0;
ALTER TABLE digests
    ALTER digest TYPE BIGINT, ALTER digest SET STATISTICS 0;
ALTER TABLE dead_letters
    ALTER reason TYPE TEXT COLLATE "C", ALTER reason SET STATISTICS 0,
    ALTER payload TYPE BYTEA, ALTER payload SET STATISTICS 0;
ALTER TABLE capture_queue
    ALTER value TYPE TEXT COLLATE "C", ALTER value SET STATISTICS 0;
ALTER TABLE mirror_refusals
    ALTER reason TYPE TEXT COLLATE "C", ALTER reason SET STATISTICS 0;
ALTER TABLE dead_letters ALTER headers SET STATISTICS 0;
ALTER TABLE followed_changes ALTER vacated SET STATISTICS 0;

-- An update that finds room in its row's page adds nothing to the indexes.
ALTER TABLE replicas SET (fillfactor = 70);
