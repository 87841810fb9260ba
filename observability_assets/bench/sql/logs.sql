-- A line of raw text in most traces. One in fifty is an error.
WITH lines AS (
    SELECT range * $traces // $lines AS trace, range % 3 AS tier, range AS line FROM range($lines)
)
SELECT
    $start_us + (trace * 3599e6 / $traces)::BIGINT + 1500 AS time,
    pod_name(service_in(trace, tier), replica_in(trace, tier, $replicas)) AS component,
    service_name(service_in(trace, tier)) AS service,
    node_name(service_in(trace, tier), replica_in(trace, tier, $replicas)) AS node,
    md5(trace::VARCHAR) AS trace_id,
    id_of(trace, 2 * tier) AS span_id,
    make_timestamp(time)::VARCHAR || CASE
        WHEN draw(line, 30) < 0.02 THEN ' ERROR c.e.things.Client request ' || trace_id || ' failed: connection refused'
        WHEN draw(line, 30) < 0.5 THEN ' INFO c.e.things.Controller request ' || trace_id || ' asks for a page of things'
        ELSE ' INFO c.e.things.Store request ' || trace_id || ' found ' || line % 40 || ' things in the cache'
    END || ' user=' || hash(line) % 100000 || ' thread=http-worker-' || line % 200 AS message
FROM lines
