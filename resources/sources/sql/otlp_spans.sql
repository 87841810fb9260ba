WITH resources AS (
    SELECT line, unnest(request.resourceSpans) AS sender FROM documents
), scopes AS (
    SELECT line, as_labels(otlp_pairs(sender.resource.attributes)) AS labels, unnest(sender.scopeSpans) AS scope
    FROM resources
), spans AS (
    SELECT line, labels, unnest(scope.spans) AS span FROM scopes
)
SELECT
    line,
    labels,
    otlp_time(span.startTimeUnixNano) AS time,
    otlp_time(span.endTimeUnixNano) AS end_time,
    otlp_id(span.traceId, 32) AS trace_id,
    otlp_id(span.spanId, 16) AS span_id,
    otlp_id(span.parentSpanId, 16) AS parent_id,
    span.name AS operation,
    CASE WHEN span.kind::VARCHAR NOT IN ('0', 'SPAN_KIND_UNSPECIFIED') THEN coalesce(
        ['internal', 'server', 'client', 'producer', 'consumer'][TRY_CAST(span.kind AS INTEGER)], span.kind::VARCHAR
    ) END AS kind,
    CASE WHEN span.status.code::VARCHAR IN ('2', 'STATUS_CODE_ERROR') THEN 'error' END AS status
FROM spans
