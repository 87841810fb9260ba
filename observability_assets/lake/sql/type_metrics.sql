WITH parsed AS (
    SELECT *, time_us(filled(time)) AS at_us, TRY_CAST(filled(value) AS DOUBLE) AS number FROM chunk
)
SELECT
    line,
    at_us AS time,
    filled(component) AS component,
    filled(service) AS service,
    filled(node) AS node,
    filled(metric) AS metric,
    -- NaN and infinity are how exporters say "nothing to measure".
    CASE WHEN isfinite(number) THEN number END AS value,
    coalesce(problem, time_problem(parsed.time, at_us), CASE
        WHEN filled(component) IS NULL THEN 'no component'
        WHEN filled(metric) IS NULL THEN 'no metric'
        WHEN number IS NULL AND lower(filled(value)) NOT IN ('null', 'na', 'n/a', 'none')
            THEN 'value ' || to_json(left(value, 40)) || ' is not a plain number'
    END) AS problem
FROM parsed
