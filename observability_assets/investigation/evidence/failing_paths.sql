-- The paths from a trace's entry down to where its trouble began, by how much commoner that is than usual.
WITH RECURSIVE timed AS NOT MATERIALIZED (
    SELECT *, known_us(time, duration_us) AS end_us, end_us >= $from_us AND end_us < $to_us AS now
    FROM spans
    WHERE service IS NOT NULL AND (now OR (end_us >= $usual_from_us AND end_us < $usual_to_us))
), operations AS (
    SELECT
        service, operation, count_if(now) AS spans_now, count_if(NOT now) AS spans_before,
        avg(duration_us) FILTER (NOT now) AS usual_us
    FROM timed
    GROUP BY ALL
), judged AS NOT MATERIALIZED (
    SELECT
        timed.*,
        CASE WHEN failed THEN 2 WHEN duration_us > greatest($slow_times * usual_us, usual_us + $slow_us) THEN 1 ELSE 0 END
            AS trouble
    FROM timed
    JOIN operations ON timed.service = operations.service AND timed.operation IS NOT DISTINCT FROM operations.operation
), steps AS MATERIALIZED (
    -- Where a client and its server share one span id, the server stands for both.
    SELECT
        trace_id, span_id, min(parent_id) AS parent_id, bool_or(now) AS now, max(trouble) AS trouble, min(time) AS time,
        unnest(arg_max({'service': service, 'operation': operation}, (kind IS NOT DISTINCT FROM 'server', service)))
    FROM judged
    WHERE trace_id IN (SELECT trace_id FROM judged WHERE trouble > 0)
    GROUP BY trace_id, span_id
), origins AS MATERIALIZED (
    FROM steps AS own
    WHERE trouble > 0 AND NOT EXISTS (
        FROM steps AS child
        WHERE child.trace_id = own.trace_id AND child.parent_id = own.span_id AND child.trouble >= own.trouble
    )
), telling AS MATERIALIZED (
    SELECT
        origins.service, origins.operation, trouble,
        count(DISTINCT trace_id) FILTER (now) AS traces,
        count(DISTINCT trace_id) FILTER (NOT now) * any_value(spans_now) / greatest(any_value(spans_before), 1) AS usual,
        min(time) FILTER (now) AS first
    FROM origins
    JOIN operations ON origins.service = operations.service AND origins.operation IS NOT DISTINCT FROM operations.operation
    GROUP BY origins.service, origins.operation, trouble
    HAVING traces >= $least_times * usual + $least_traces
    ORDER BY trouble * (traces - usual) DESC, origins.service, origins.operation, trouble
    LIMIT $paths
), walks AS (
    SELECT origins.service, origins.operation, origins.trouble, trace_id, span_id, parent_id, [origins.service] AS path, 0 AS depth
    FROM origins
    SEMI JOIN telling ON (origins.service, origins.operation, origins.trouble)
        IS NOT DISTINCT FROM (telling.service, telling.operation, telling.trouble)
    WHERE now
    UNION ALL
    SELECT
        walks.service, walks.operation, walks.trouble, walks.trace_id, walks.span_id, parent.parent_id,
        CASE WHEN parent.service = path[1] THEN path ELSE list_prepend(parent.service, path) END, depth + 1
    FROM walks
    JOIN steps AS parent ON parent.trace_id = walks.trace_id AND parent.span_id = walks.parent_id
    -- A span may be its own ancestor.
    WHERE depth < 64
), ways AS (
    SELECT service, operation, trouble, path, count(*) AS taken, min(trace_id) AS example
    FROM (SELECT * EXCLUDE (parent_id, path, depth), arg_max(path, depth) AS path FROM walks GROUP BY ALL)
    GROUP BY ALL
)
SELECT telling.service, telling.operation, telling.trouble = 2 AS failed, traces, usual, first, path, example
FROM telling
JOIN ways ON (ways.service, ways.operation, ways.trouble)
    IS NOT DISTINCT FROM (telling.service, telling.operation, telling.trouble)
QUALIFY row_number() OVER (PARTITION BY telling.service, telling.operation, telling.trouble ORDER BY taken DESC, path) = 1
ORDER BY telling.trouble * (traces - usual) DESC, telling.service, telling.operation, telling.trouble
