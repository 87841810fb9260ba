SELECT
    line,
    time_us(chunk.time) AS time,
    moment(greatest(time_us(known_at), time_us(chunk.time))) AS known_at,
    component,
    lower(kind) AS kind,
    summary,
    author,
    lower(chunk.commit) AS commit,
    files,
    tickets,
    coalesce(
        problem,
        time_problem(chunk.time, time_us(chunk.time)),
        optional_time_problem('known_at', chunk.known_at),
        CASE WHEN summary IS NULL THEN 'no summary' END
    ) AS problem
FROM chunk
