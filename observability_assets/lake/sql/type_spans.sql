WITH parsed AS (
    SELECT
        *,
        time_us(time) AS start_us,
        coalesce(duration_us, duration_ns, duration_ms, duration_s, end_time) AS timing,
        TRY_CAST(coalesce(
            TRY_CAST(duration_us AS DOUBLE),
            TRY_CAST(duration_ns AS DOUBLE) / 1e3,
            TRY_CAST(duration_ms AS DOUBLE) * 1e3,
            TRY_CAST(duration_s AS DOUBLE) * 1e6,
            time_us(end_time) - start_us
        ) AS BIGINT) AS length_us,
        lower(status) AS outcome
    FROM chunk
)
SELECT
    line,
    start_us AS time,
    component,
    service,
    node,
    trace_id,
    span_id,
    CASE WHEN parent_id <> span_id AND NOT regexp_full_match(parent_id, '(0x)?0{16,}|null|NULL|None|NaN|-')
        THEN parent_id
    END AS parent_id,
    coalesce(operation, '') AS operation,
    replace(lower(kind), 'span_kind_', '') AS kind,
    length_us AS duration_us,
    coalesce(regexp_full_match(outcome, '(status_code_)?error|fail(ed|ure)?|5\d\d'), false) AS failed,
    coalesce(problem, time_problem(parsed.time, start_us), CASE
        WHEN component IS NULL AND resource IS NULL THEN 'no component'
        WHEN trace_id IS NULL THEN 'no trace_id'
        WHEN span_id IS NULL THEN 'no span_id'
        WHEN timing IS NOT NULL AND length_us IS NULL THEN 'duration ' || to_json(left(timing, 40)) || ' is unreadable'
        WHEN length_us < 0 THEN 'the span ends before it starts'
        WHEN length_us > 366 * 86400e6 THEN 'the span lasts over a year; check the unit of its duration'
        WHEN NOT regexp_full_match(outcome, '(status_code_)?(ok|unset|error)|success|fail(ed|ure)?|[1-5]\d\d')
            THEN 'status ' || to_json(left(status, 40)) || ' is not ok, error or an HTTP status'
    END) AS problem
FROM parsed
