SELECT
    line,
    -- The catalogue has no time. Its partition is keyed by the epoch.
    0::BIGINT AS time,
    name,
    lower(kind) AS kind,
    calls,
    coalesce(problem, CASE WHEN name IS NULL THEN 'no name' WHEN kind IS NULL THEN 'no kind' END) AS problem
FROM chunk
