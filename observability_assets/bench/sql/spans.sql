-- Traces of eight spans. An entrance calls a service, which calls a third with a database, and then a fourth.
WITH traces AS (
    SELECT
        range AS trace,
        (range * 3599e6 / $traces)::BIGINT AS us,
        (1500 + 1000 * draw(range, 10))::BIGINT AS query,
        query + (4000 + 3000 * draw(range, 11))::BIGINT * if(is_hit(service_in(range, 2), us), 20, 1) AS third,
        third + 400 + (3000 + 2000 * draw(range, 12))::BIGINT AS second,
        (2000 + 2000 * draw(range, 13))::BIGINT AS fourth
    FROM range($traces)
), spans AS (
    SELECT trace, us, unnest([
        {place: 0, parent: NULL, tier: 0, kind: 'server', after: 0, took: second + fourth + 3000},
        {place: 1, parent: 0, tier: 0, kind: 'client', after: 500, took: second + 400},
        {place: 2, parent: 1, tier: 1, kind: 'server', after: 700, took: second},
        {place: 3, parent: 2, tier: 1, kind: 'client', after: 1200, took: third + 400},
        {place: 4, parent: 3, tier: 2, kind: 'server', after: 1400, took: third},
        {place: 5, parent: 4, tier: 2, kind: 'client', after: 1900, took: query},
        {place: 6, parent: 0, tier: 0, kind: 'client', after: second + 1000, took: fourth + 400},
        {place: 7, parent: 6, tier: 3, kind: 'server', after: second + 1200, took: fourth}
    ], recursive := true)
    FROM traces
)
SELECT
    $start_us + us + after AS time,
    pod_name(service_in(trace, tier), replica_in(trace, tier, $replicas)) AS component,
    service_name(service_in(trace, tier)) AS service,
    node_name(service_in(trace, tier), replica_in(trace, tier, $replicas)) AS node,
    md5(trace::VARCHAR) AS trace_id,
    id_of(trace, place) AS span_id,
    id_of(trace, parent) AS parent_id,
    if(kind = 'server', 'GET /things/', 'fetch ') || ['list', 'item'][1 + trace // 60 % 2] AS operation,
    kind,
    took AS duration_us,
    if(draw(trace, 20 + place) < 0.001, 'error', 'ok') AS status
FROM spans
