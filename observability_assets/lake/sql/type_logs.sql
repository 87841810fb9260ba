WITH parsed AS (
    SELECT *, time_us(filled(time)) AS at_us FROM chunk
)
SELECT
    line,
    at_us AS time,
    filled(component) AS component,
    filled(service) AS service,
    filled(node) AS node,
    lower(filled(level)) AS level,
    coalesce(replace(message, chr(13) || chr(10), chr(10)), '') AS message,
    filled(trace_id) AS trace_id,
    filled(span_id) AS span_id,
    coalesce(problem, time_problem(parsed.time, at_us), CASE WHEN filled(component) IS NULL THEN 'no component' END)
        AS problem
FROM parsed
