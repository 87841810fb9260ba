-- The spans of a period and of part of its baseline, and whether each failed first or was slow. Names are kept as
-- hashes, which are far quicker to copy. A visit is one component's work on one trace.
CREATE OR REPLACE TEMP TABLE span_work AS
WITH known AS MATERIALIZED (
    SELECT
        failed, duration_us, service IS NOT NULL AS has_service,
        name_hash(service) AS of_service, name_hash(operation) AS of_operation,
        hash(of_service, of_operation, name_hash(peer)) AS call,
        coalesce(kind IN ('client', 'producer'), peer IS NOT NULL) AS outbound,
        parent_id IS NULL AND coalesce(kind = 'server', true) AS is_request,
        CASE WHEN is_request THEN service END AS request_service,
        CASE WHEN is_request THEN operation END AS route,
        epoch_us(time) AS start_us,
        start_us + coalesce(duration_us, 0) AS end_us,
        hash(trace_id) AS trace,
        hash(trace, name_hash(component)) AS visit,
        hash(trace, span_id) AS id,
        CASE WHEN parent_id IS NOT NULL AND kind IS DISTINCT FROM 'consumer' THEN hash(trace, parent_id) END AS parent
    FROM sliced_spans
    WHERE end_us < $to_us OR end_us >= $baseline_from_us AND end_us < $baseline_to_us
), families AS (
    SELECT
        parent AS id,
        bool_or(failed) AS has_failed_child,
        least(sum(duration_us), max(end_us) - min(start_us)) AS covered_us
    FROM known
    WHERE parent IS NOT NULL
    GROUP BY ALL
)
SELECT
    trace, visit, id, call, request_service, route, outbound, is_request, end_us, duration_us,
    hash(of_service, outbound, CASE WHEN outbound THEN of_target END) AS population,
    coalesce(failed, false) AS failed,
    coalesce(failed AND NOT coalesce(has_failed_child, false), false) AS failed_first,
    CASE WHEN role IS DISTINCT FROM 'receiver' THEN duration_us - coalesce(covered_us, 0) END AS self_us,
    end_us >= $from_us AND end_us < $to_us AS is_recent,
    hash(of_service, of_operation, outbound, of_target, of_part) AS series
FROM known
LEFT JOIN families USING (id)
LEFT JOIN (
    SELECT
        hash(name_hash(service), name_hash(operation), name_hash(peer)) AS call,
        name_hash(target) AS of_target, name_hash(part) AS of_part, role
    FROM span_targets
) USING (call)
WHERE has_service AND (is_recent OR end_us >= $baseline_from_us AND end_us < $baseline_to_us)
