WITH resources AS (
    SELECT line, unnest(required(request.resourceSpans)) AS sender FROM documents
), scopes AS (
    SELECT line, coalesce(sender.resource.attributes, '{}') AS resource, unnest(required(sender.scopeSpans)) AS scope
    FROM resources
), spans AS (
    SELECT
        line, resource, unnest(CASE WHEN scope IS NULL THEN [NULL] ELSE scope.spans END) AS span,
        CASE WHEN scope IS NULL THEN 'no list of scopeSpans in a list of resourceSpans' END AS problem
    FROM scopes
)
SELECT
    line,
    resource,
    otlp_time(span.startTimeUnixNano) AS time,
    otlp_time(span.endTimeUnixNano) AS end_time,
    otlp_id(span.traceId, 32) AS trace_id,
    otlp_id(span.spanId, 16) AS span_id,
    otlp_id(span.parentSpanId, 16) AS parent_id,
    span.name AS operation,
    CASE WHEN span.kind::VARCHAR NOT IN ('0', 'SPAN_KIND_UNSPECIFIED') THEN coalesce(
        ['internal', 'server', 'client', 'producer', 'consumer'][TRY_CAST(span.kind AS UTINYINT)], span.kind::VARCHAR
    ) END AS kind,
    CASE WHEN upper(span.status.code::VARCHAR) IN ('2', 'STATUS_CODE_ERROR', 'ERROR') THEN 'error' END AS status,
    span.status.message AS status_message,
    span.attributes,
    as_list(list_transform(span.events, lambda event: span_event(
        nullif(TRY_CAST(event.timeUnixNano AS BIGINT), 0) // 1000, event.name, event.attributes
    ))) AS events,
    as_list(list_transform(span.links, lambda link: {
        trace_id: otlp_id(link.traceId, 32),
        span_id: otlp_id(link.spanId, 16),
        attributes: coalesce(link.attributes, '{}')::JSON
    })) AS links,
    problem
FROM spans
