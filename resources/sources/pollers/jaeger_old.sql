-- The traces in a reply, and how many of their spans the search matched.
WITH traces AS (
    SELECT unnest(from_json($reply, '{"data": [{
        "traceID": "VARCHAR",
        "processes": "MAP(VARCHAR, STRUCT(serviceName VARCHAR))",
        "spans": [{"processID": "VARCHAR", "startTime": "BIGINT"}]
    }]}').data) AS trace
)
SELECT
    list(coalesce(trace.traceID, '')),
    coalesce(sum(len([
        span FOR span IN trace.spans
        IF trace.processes[span.processID].serviceName = $service AND span.startTime BETWEEN $start_us AND $end_us
    ])), 0)
FROM traces
