-- Schema 3: captures.

-- A trigger's change says which transaction made it, which versions of the row it removed and added, and the `inputs`
-- of the capture's `where`.
ALTER TABLE capture_queue ADD COLUMN writer BIGINT;
ALTER TABLE capture_queue ADD COLUMN inputs TEXT;
ALTER TABLE capture_queue ADD COLUMN removed TEXT;
ALTER TABLE capture_queue ADD COLUMN added TEXT;

-- A snapshot is now a sweep that was asked for. One that was under way begins again.
ALTER TABLE captures RENAME COLUMN snapshot TO sweep;
ALTER TABLE captures ADD COLUMN began BIGINT NOT NULL DEFAULT 0;
ALTER TABLE captures ADD COLUMN sweeps BIGINT NOT NULL DEFAULT 0;
ALTER TABLE captures ADD COLUMN mended BIGINT NOT NULL DEFAULT 0;
ALTER TABLE captures ADD COLUMN first_columns TEXT;
ALTER TABLE mirrors RENAME COLUMN snapshot TO sweep;
ALTER TABLE mirrors ADD COLUMN sweeps BIGINT NOT NULL DEFAULT 0;
ALTER TABLE mirrors ADD COLUMN mended BIGINT NOT NULL DEFAULT 0;
UPDATE captures SET sweeps = CASE sweep WHEN '"done"' THEN 1 ELSE 0 END, sweep = CASE sweep
    WHEN '"done"' THEN '{"stage":"done","cause":"routine"}' ELSE '{"stage":"draining","cause":"asked"}' END;
UPDATE mirrors SET sweeps = CASE sweep WHEN '"done"' THEN 1 ELSE 0 END, sweep = CASE sweep
    WHEN '"done"' THEN '{"stage":"done","cause":"routine"}' ELSE '{"stage":"draining","cause":"asked"}' END;
