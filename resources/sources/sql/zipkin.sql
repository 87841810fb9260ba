WITH lists AS (
    SELECT line, unnest(items(text)) AS list FROM documents
), parts AS (
    SELECT row_number() OVER () AS position, line, unnest(json_transform(part, '{
        "traceId": "VARCHAR", "id": "VARCHAR", "parentId": "VARCHAR", "name": "VARCHAR", "kind": "VARCHAR",
        "timestamp": "VARCHAR", "duration": "VARCHAR", "shared": "BOOLEAN", "binaryAnnotations": "JSON",
        "localEndpoint": {"serviceName": "VARCHAR", "ipv4": "VARCHAR", "ipv6": "VARCHAR"},
        "annotations": [{"timestamp": "VARCHAR"}],
        "tags": {"error": "VARCHAR", "http.status_code": "VARCHAR"}
    }'))
    FROM (SELECT line, unnest(items(list)) AS part FROM lists)
), named AS (
    SELECT
        *,
        padded(traceId, 32) AS trace,
        coalesce(nullif(localEndpoint.serviceName, ''), localEndpoint.ipv4, localEndpoint.ipv6, $unknown) AS component,
        -- A server may answer under its client's id.
        coalesce(shared, false) OR coalesce(kind = 'SERVER' AND bool_or(kind = 'CLIENT') OVER (PARTITION BY trace, id), false)
            AS is_shared
    FROM parts
), sided AS (
    SELECT * REPLACE (
        is_shared OR kind IS NULL AND bool_or(is_shared) OVER (PARTITION BY trace, id, component) AS is_shared
    )
    FROM named
)
-- A span may be reported in parts, and each gets what the others know. Clocks are left skewed: only durations are compared.
SELECT
    line,
    component,
    coalesce(
        min(nullif(timestamp, '0')) OVER span,
        annotations[1].timestamp,
        min(nullif(timestamp, '0')) OVER (PARTITION BY trace)
    ) AS time,
    max(nullif(duration, '0')) OVER span AS duration_us,
    trace AS trace_id,
    padded(id, 16) || CASE WHEN is_shared THEN '.server' ELSE '' END AS span_id,
    CASE
        WHEN is_shared THEN padded(id, 16)
        WHEN (trace, parentId, component) IN (SELECT (trace, id, component) FROM sided WHERE is_shared)
            THEN padded(parentId, 16) || '.server'
        ELSE padded(max(parentId) OVER span, 16)
    END AS parent_id,
    max(name) OVER span AS operation,
    max(kind) OVER span AS kind,
    CASE WHEN bool_or(tags.error <> 'false' OR tags."http.status_code" LIKE '5__') OVER span THEN 'error' END AS status,
    CASE WHEN binaryAnnotations IS NOT NULL THEN 'a Zipkin v1 span; export from /api/v2' END AS problem
FROM sided
WINDOW span AS (PARTITION BY trace, id, component, is_shared)
ORDER BY position
