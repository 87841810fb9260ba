WITH given AS (
    -- Alertmanager writes "no end" as the year 1.
    SELECT * REPLACE (CASE WHEN end_time NOT LIKE '0001-%' THEN end_time END AS end_time) FROM chunk
    -- Only live notices have this column.
    UNION ALL BY NAME SELECT NULL::VARCHAR AS received_at WHERE false
), parsed AS (
    SELECT
        *,
        time_us(time) AS start_us,
        time_us(end_time) AS end_us,
        CASE
            WHEN lower(status) = 'suppressed' THEN 'firing'
            ELSE coalesce(lower(status), CASE WHEN end_time IS NULL THEN 'firing' ELSE 'resolved' END)
        END AS state
    FROM given
)
SELECT
    line,
    start_us AS time,
    moment(end_us) AS end_time,
    moment(greatest(time_us(known_at), start_us)) AS known_at,
    moment(time_us(received_at)) AS received_at,
    state AS status,
    -- A row with an end and no status is a whole firing. A notice of resolution does not say that anything fired.
    -- Nor does a silenced or inhibited alert, for which nobody was paged.
    coalesce(lower(parsed.status), '') NOT IN ('resolved', 'suppressed') AS fired,
    name,
    component,
    severity,
    summary,
    coalesce(labels, json_object('alertname', name, 'component', component)::VARCHAR) AS labels,
    coalesce(
        problem,
        time_problem(parsed.time, start_us),
        optional_time_problem('end_time', parsed.end_time),
        optional_time_problem('known_at', parsed.known_at),
        CASE
            WHEN name IS NULL THEN 'no name'
            WHEN NOT list_contains(getvariable('alert_statuses'), state)
                THEN 'status ' || to_json(left(state, 40)) || ' is not ' || array_to_string(getvariable('alert_statuses'), ' or ')
            WHEN state = 'resolved' AND end_us IS NULL THEN 'resolved, but with no end_time'
            WHEN end_us < start_us THEN 'the alert ends before it starts'
        END
    ) AS problem
FROM parsed
