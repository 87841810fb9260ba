WITH traces AS (
    SELECT line, json_transform(unnest(items(coalesce(text -> 'data', text::JSON))), '{
        "processes": "MAP(VARCHAR, STRUCT(serviceName VARCHAR, tags STRUCT(key VARCHAR, value VARCHAR)[]))",
        "spans": [{
            "traceID": "VARCHAR", "spanID": "VARCHAR", "parentSpanID": "VARCHAR", "processID": "VARCHAR",
            "operationName": "VARCHAR", "startTime": "VARCHAR", "duration": "VARCHAR",
            "references": [{"refType": "VARCHAR", "spanID": "VARCHAR"}],
            "tags": [{"key": "VARCHAR", "value": "VARCHAR"}],
            "process": {"serviceName": "VARCHAR", "tags": [{"key": "VARCHAR", "value": "VARCHAR"}]}
        }]
    }') AS trace
    FROM documents
), spans AS (
    SELECT line, span, coalesce(processes[span.processID], span.process) AS process
    FROM (SELECT line, trace.processes, unnest(trace.spans) AS span FROM traces)
)
SELECT
    line,
    as_labels(list_append(process.tags, {key: 'service', value: process.serviceName})) AS labels,
    span.startTime AS time,
    span.duration AS duration_us,
    padded(span.traceID, 32) AS trace_id,
    padded(span.spanID, 16) AS span_id,
    padded(coalesce(
        list_filter(span.references, lambda reference: reference.refType = 'CHILD_OF')[1].spanID,
        span.references[1].spanID,
        span.parentSpanID
    ), 16) AS parent_id,
    span.operationName AS operation,
    value_of(span.tags, 'span.kind') AS kind,
    CASE
        WHEN value_of(span.tags, 'error') = 'true' OR value_of(span.tags, 'otel.status_code') = 'ERROR'
            OR value_of(span.tags, 'http.status_code') LIKE '5__' THEN 'error'
    END AS status
FROM spans
