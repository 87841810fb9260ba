SELECT
    line,
    time_us(chunk.time) AS time,
    component,
    coalesce(audience, '') AS audience,
    TRY_CAST(views AS DOUBLE) AS views,
    coalesce(problem, time_problem(chunk.time, time_us(chunk.time)), CASE
        WHEN component IS NULL THEN 'no component'
        WHEN coalesce(TRY_CAST(chunk.views AS DOUBLE) NOT BETWEEN 0 AND 1e15, true)
            THEN 'views ' || to_json(left(coalesce(chunk.views, ''), 40)) || ' is not a count'
    END) AS problem
FROM chunk
