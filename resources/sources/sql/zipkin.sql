WITH lists AS (
    SELECT line, unnest(items(text)) AS list FROM documents
), parts AS (
    SELECT row_number() OVER () AS position, line, unnest(json_transform(part, '{
        "traceId": "VARCHAR", "id": "VARCHAR", "parentId": "VARCHAR", "name": "VARCHAR", "kind": "VARCHAR",
        "timestamp": "VARCHAR", "duration": "VARCHAR", "shared": "BOOLEAN", "binaryAnnotations": "JSON",
        "localEndpoint": {"serviceName": "VARCHAR", "ipv4": "VARCHAR", "ipv6": "VARCHAR"},
        "remoteEndpoint": {"serviceName": "VARCHAR", "ipv4": "VARCHAR", "ipv6": "VARCHAR", "port": "INTEGER"},
        "annotations": [{"timestamp": "VARCHAR", "value": "VARCHAR"}], "tags": "JSON"
    }'))
    FROM (SELECT line, unnest(items(list)) AS part FROM lists)
), named AS (
    SELECT
        *,
        padded(traceId, 32) AS trace,
        coalesce(nullif(localEndpoint.serviceName, ''), localEndpoint.ipv4, localEndpoint.ipv6, '') AS service,
        -- A patch drops its nulls.
        json_merge_patch('{}', json_object(
            'peer.service', nullif(remoteEndpoint.serviceName, ''),
            'network.peer.address', coalesce(remoteEndpoint.ipv4, remoteEndpoint.ipv6),
            'network.peer.port', remoteEndpoint.port,
            'network.local.address', coalesce(localEndpoint.ipv4, localEndpoint.ipv6)
        ), CASE WHEN starts_with(tags, '{') THEN tags ELSE '{}' END) AS labels,
        json_transform(tags, '{"error": "VARCHAR", "http.status_code": "VARCHAR", "http.response.status_code": "VARCHAR"}')
            AS outcome,
        -- A server may answer under its client's id.
        coalesce(shared, false) OR coalesce(kind = 'SERVER' AND bool_or(kind = 'CLIENT') OVER (PARTITION BY trace, id), false)
            AS is_shared
    FROM parts
), sided AS (
    SELECT * REPLACE (
        is_shared OR kind IS NULL AND bool_or(is_shared) OVER (PARTITION BY trace, id, service) AS is_shared
    )
    FROM named
)
-- A span may be reported in parts, and each gets what the others know. Clocks are left skewed: only durations are compared.
SELECT
    line,
    json_merge_patch(
        -- OpenTelemetry's exporters write a resource's attributes as tags.
        '{' || coalesce(array_to_string(regexp_extract_all(
            tags, '"(k8s\.[a-z.]+\.name|deployment\.environment(\.name)?|host\.name|service\.namespace)": ?"[^"\\]*"'
        ), ','), '') || '}',
        json_object('service.name', nullif(service, ''))
    )::VARCHAR AS resource,
    coalesce(
        min(nullif(timestamp, '0')) OVER span,
        min(annotations[1].timestamp) OVER span,
        min(nullif(timestamp, '0')) OVER (PARTITION BY trace)
    ) AS time,
    max(nullif(duration, '0')) OVER span AS duration_us,
    trace AS trace_id,
    padded(id, 16) || CASE WHEN is_shared THEN '.server' ELSE '' END AS span_id,
    CASE
        WHEN is_shared THEN padded(id, 16)
        WHEN (trace, parentId, service) IN (SELECT (trace, id, service) FROM sided WHERE is_shared)
            THEN padded(parentId, 16) || '.server'
        ELSE padded(max(parentId) OVER span, 16)
    END AS parent_id,
    max(name) OVER span AS operation,
    max(kind) OVER span AS kind,
    CASE WHEN bool_or(
        outcome.error <> 'false' OR coalesce(outcome."http.status_code", outcome."http.response.status_code") LIKE '5__'
    ) OVER span THEN 'error' END AS status,
    max(CASE WHEN outcome.error NOT IN ('', 'true', 'false') THEN outcome.error END) OVER span AS status_message,
    nullif(list_reduce(
        list_sort(list(labels::VARCHAR) OVER span), lambda merged, more: json_merge_patch(merged, more)::VARCHAR
    ), '{}') AS attributes,
    as_list(list_transform(
        list_sort(list_distinct(flatten(list(annotations) OVER span))),
        lambda annotation: span_event(annotation.timestamp, annotation.value, NULL)
    )) AS events,
    CASE WHEN binaryAnnotations IS NOT NULL THEN 'a Zipkin v1 span; export from /api/v2' END AS problem
FROM sided
WINDOW span AS (PARTITION BY trace, id, service, is_shared)
ORDER BY position
