-- Schema 3: replication.

-- An entry's `actor` is the token that an operator's request came with.
ALTER TABLE owner_journal ADD COLUMN actor TEXT;

-- A key's `chain` is that of its `version`, or NULL.
UPDATE records SET chain = NULL WHERE chained <> version;
UPDATE replicas SET chain = NULL WHERE chained <> version;
ALTER TABLE records DROP COLUMN chained;
ALTER TABLE replicas DROP COLUMN chained;
-- A write always makes a chain, so the audit takes the versions that have none as given.
UPDATE owner_journal SET outcome = 'kept', condition = '"any"' WHERE chain IS NULL;

-- A `letter` is 'version', 'payload' or a capture's 'change'. Its `number` is that version, or the payload's hash.
-- A hash from 2^63 on is stored less 2^64, which is 1844674406 * 10^10 + 13709551616.
ALTER TABLE dead_letters ADD COLUMN number BIGINT;
UPDATE dead_letters SET letter = substr(letter, 1, 7), number = CASE
    WHEN length(letter) = 28 OR (length(letter) = 27 AND substr(letter, 9) >= '9223372036854775808')
    THEN (substr(letter, 9, length(letter) - 18) - 1844674406) * 10000000000 + (substr(letter, -10) - 13709551616)
    ELSE CAST(substr(letter, 9) AS BIGINT) END
    WHERE letter IS NOT NULL AND letter <> 'change';
ALTER TABLE replica_journal ADD COLUMN number BIGINT;
UPDATE replica_journal SET letter = substr(letter, 1, 7), number = CASE
    WHEN length(letter) = 28 OR (length(letter) = 27 AND substr(letter, 9) >= '9223372036854775808')
    THEN (substr(letter, 9, length(letter) - 18) - 1844674406) * 10000000000 + (substr(letter, -10) - 13709551616)
    ELSE CAST(substr(letter, 9) AS BIGINT) END
    WHERE letter IS NOT NULL AND letter <> 'change';
-- The entry of a letter has nothing of its event.
UPDATE replica_journal SET chain = NULL, erased = NULL WHERE letter IS NOT NULL;

-- The headers of a followed event, as a JSON object.
ALTER TABLE dead_letters ADD COLUMN headers TEXT NOT NULL DEFAULT '{}';

-- An `entry` is a number in a followed stream, and `published` its time there in nanoseconds.
CREATE TABLE stream_tails (consumer TEXT PRIMARY KEY, entry BIGINT NOT NULL, published BIGINT NOT NULL);
CREATE TABLE followed_changes (
    collection TEXT PRIMARY KEY, revision BIGINT NOT NULL, source TEXT NOT NULL,
    entry BIGINT NOT NULL, published BIGINT NOT NULL, source_table TEXT, vacated TEXT
);
