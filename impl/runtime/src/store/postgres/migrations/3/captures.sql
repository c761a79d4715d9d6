-- Schema 3: captures.

-- A trigger's change says which transaction made it, which versions of the row it removed and added, and the `inputs`
-- of the capture's `where`.
ALTER TABLE capture_queue ADD COLUMN writer BIGINT;
ALTER TABLE capture_queue ADD COLUMN inputs TEXT COLLATE "C";
ALTER TABLE capture_queue ADD COLUMN removed TEXT COLLATE "C";
ALTER TABLE capture_queue ADD COLUMN added TEXT COLLATE "C";

-- A snapshot is now a sweep that was asked for. One that was under way begins again.
ALTER TABLE captures RENAME COLUMN snapshot TO sweep;
ALTER TABLE captures ADD COLUMN began BIGINT NOT NULL DEFAULT 0;
ALTER TABLE captures ADD COLUMN sweeps BIGINT NOT NULL DEFAULT 0;
ALTER TABLE captures ADD COLUMN mended BIGINT NOT NULL DEFAULT 0;
ALTER TABLE captures ADD COLUMN first_columns TEXT COLLATE "C";
ALTER TABLE mirrors RENAME COLUMN snapshot TO sweep;
ALTER TABLE mirrors ADD COLUMN sweeps BIGINT NOT NULL DEFAULT 0;
ALTER TABLE mirrors ADD COLUMN mended BIGINT NOT NULL DEFAULT 0;
UPDATE captures SET sweeps = CASE sweep WHEN '"done"' THEN 1 ELSE 0 END, sweep = CASE sweep
    WHEN '"done"' THEN '{"stage":"done","cause":"routine"}' ELSE '{"stage":"draining","cause":"asked"}' END;
UPDATE mirrors SET sweeps = CASE sweep WHEN '"done"' THEN 1 ELSE 0 END, sweep = CASE sweep
    WHEN '"done"' THEN '{"stage":"done","cause":"routine"}' ELSE '{"stage":"draining","cause":"asked"}' END;
ALTER TABLE capture_queue ALTER COLUMN inputs SET STATISTICS 0;

-- Under a publication of all tables, a table without a primary key cannot be updated.
ALTER TABLE lockstep ADD PRIMARY KEY (database_id);

-- Anyone could attach a capture's function to a table of their own. Only the owners of its tables need it.
DO $$
DECLARE each_use record;
BEGIN
    FOR each_use IN
        SELECT p.oid::regprocedure AS function, c.relowner::regrole AS owner
        FROM pg_proc AS p LEFT JOIN pg_trigger AS t ON t.tgfoid = p.oid
            LEFT JOIN pg_class AS c ON c.oid = t.tgrelid AND c.relpersistence = 'p'
        WHERE p.pronamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
            AND p.proname LIKE 'capture%' AND p.prosrc LIKE '%.capture_queue (%'
    LOOP
        EXECUTE format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', each_use.function);
        IF each_use.owner IS NOT NULL THEN
            EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', each_use.function, each_use.owner);
        END IF;
    END LOOP;
END $$;
