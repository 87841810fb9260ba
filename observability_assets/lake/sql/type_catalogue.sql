SELECT
    line,
    -- The catalogue has no time. Its partition is keyed by the epoch.
    0::BIGINT AS time,
    name,
    lower(kind) AS kind,
    team, aliases, role, cluster, data_centre, application, calls,
    moment(time_us(valid_from)) AS valid_from,
    moment(time_us(valid_until)) AS valid_until,
    coalesce(
        problem,
        CASE WHEN name IS NULL THEN 'no name' WHEN kind IS NULL THEN 'no kind' END,
        optional_time_problem('valid_from', chunk.valid_from),
        optional_time_problem('valid_until', chunk.valid_until)
    ) AS problem
FROM chunk
