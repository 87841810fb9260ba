-- The spans of the trace that holds a component's slowest, shortest or failed span.
WITH pick AS (
    SELECT trace_id, span_id, component
    FROM spans
    WHERE CASE WHEN $peers IS NULL THEN $name IN (component, service, node) ELSE list_contains($peers::TEXT[], peer) END
        AND ($operation IS NULL OR operation = $operation)
        AND known_us(time, duration_us) >= $from_us AND known_us(time, duration_us) < $to_us
        AND CASE $why WHEN 'failed' THEN failed ELSE duration_us IS NOT NULL END
    ORDER BY CASE $why WHEN 'slowest' THEN -duration_us WHEN 'shortest' THEN duration_us END, time, trace_id, span_id
    LIMIT 1
)
SELECT
    trace_id, spans.span_id, parent_id,
    coalesce(service, spans.component) AS service,
    coalesce(operation, '') AS operation,
    epoch_us(time) AS start_us,
    duration_us,
    coalesce(failed, false) AS failed,
    spans.span_id = pick.span_id AND spans.component = pick.component AS picked
FROM spans
JOIN pick USING (trace_id)
WHERE known_us(time, duration_us) < $to_us
ORDER BY start_us, spans.span_id
