WITH parsed AS (
    SELECT *, time_us(time) AS at_us FROM chunk
)
SELECT
    line,
    at_us AS time,
    component,
    service,
    node,
    lower(level) AS level,
    coalesce(replace(message, chr(13) || chr(10), chr(10)), '') AS message,
    trace_id,
    span_id,
    coalesce(problem, time_problem(parsed.time, at_us), CASE
        WHEN component IS NULL AND resource IS NULL THEN 'no component'
    END) AS problem
FROM parsed
