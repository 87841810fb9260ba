WITH parsed AS (
    SELECT *, time_us(time) AS at_us, TRY_CAST(value AS DOUBLE) AS number FROM chunk
)
SELECT
    line,
    at_us AS time,
    component,
    service,
    node,
    metric,
    -- NaN and infinity are how exporters say "nothing to measure".
    CASE WHEN isfinite(number) THEN number END AS value,
    coalesce(problem, time_problem(parsed.time, at_us), CASE
        WHEN component IS NULL AND resource IS NULL THEN 'no component'
        WHEN metric IS NULL THEN 'no metric'
        WHEN number IS NULL AND lower(value) NOT IN ('null', 'na', 'n/a', 'none')
            THEN 'value ' || to_json(left(value, 40)) || ' is not a plain number'
    END) AS problem
FROM parsed
