WITH traces AS (
    SELECT line, json_transform(unnest(items(coalesce(text -> 'data', text::JSON))), '{
        "processes": "MAP(VARCHAR, JSON)",
        "spans": [{
            "traceID": "VARCHAR", "spanID": "VARCHAR", "parentSpanID": "VARCHAR", "processID": "VARCHAR",
            "operationName": "VARCHAR", "startTime": "VARCHAR", "duration": "VARCHAR", "process": "JSON",
            "references": [{"refType": "VARCHAR", "traceID": "VARCHAR", "spanID": "VARCHAR"}],
            "tags": [{"key": "VARCHAR", "value": "JSON"}],
            "logs": [{"timestamp": "VARCHAR", "fields": [{"key": "VARCHAR", "value": "JSON"}]}]
        }]
    }') AS trace
    FROM documents
), placed AS (
    SELECT
        line,
        map_keys(trace.processes) AS process_ids,
        list_transform(map_values(trace.processes), lambda process: jaeger_resource(process)) AS resources,
        trace.spans
    FROM traces
), spans AS (
    SELECT
        line,
        span,
        coalesce(resources[list_position(process_ids, span.processID)], jaeger_resource(span.process), '{}') AS resource,
        -- What a span refers to in another trace is a link, never its parent.
        list_filter(span.references, lambda reference:
            coalesce(padded(reference.traceID, 32) = padded(span.traceID, 32), true)
        ) AS relatives,
        coalesce(list_filter(relatives, lambda reference: reference.refType = 'CHILD_OF')[1], relatives[1]) AS parent
    FROM (SELECT line, process_ids, resources, unnest(required(spans)) AS span FROM placed)
)
SELECT
    line,
    resource,
    span.startTime AS time,
    span.duration AS duration_us,
    padded(span.traceID, 32) AS trace_id,
    padded(span.spanID, 16) AS span_id,
    padded(coalesce(parent.spanID, span.parentSpanID), 16) AS parent_id,
    span.operationName AS operation,
    value_of(span.tags, 'span.kind') ->> '$' AS kind,
    CASE WHEN len(list_filter(span.tags, lambda tag: CASE
        WHEN tag.key = 'error' THEN tag.value::VARCHAR IN ('true', '"true"')
        WHEN tag.key = 'otel.status_code' THEN tag.value::VARCHAR = '"ERROR"'
        WHEN tag.key IN ('http.status_code', 'http.response.status_code') THEN trim(tag.value, '"') LIKE '5__'
    END)) > 0 THEN 'error' END AS status,
    value_of(span.tags, 'otel.status_description') ->> '$' AS status_message,
    as_object(span.tags) AS attributes,
    as_list(list_transform(span.logs, lambda log: span_event(
        log.timestamp,
        coalesce(value_of(log.fields, 'event'), value_of(log.fields, 'message')) ->> '$',
        as_object(list_filter(log.fields, lambda field: field.key <> 'event'))
    ))) AS events,
    as_list(list_transform(
        list_filter(span.references, lambda reference: reference IS DISTINCT FROM parent),
        lambda reference: {
            trace_id: padded(coalesce(reference.traceID, span.traceID), 32),
            span_id: padded(reference.spanID, 16),
            attributes: '{}'::JSON
        }
    )) AS links,
    CASE WHEN span IS NULL THEN 'not a span in a trace''s "spans"' END AS problem
FROM spans
