-- The traces in a reply, and how many of their spans the search matched.
WITH resources AS (
    SELECT unnest(from_json($reply, '{"resourceSpans": [{
        "resource": {"attributes": [{"key": "VARCHAR", "value": {"stringValue": "VARCHAR"}}]},
        "scopeSpans": [{"spans": [{"traceId": "VARCHAR", "startTimeUnixNano": "BIGINT"}]}]
    }]}').resourceSpans) AS sent
),
spans AS (
    SELECT
        list_contains(sent.resource.attributes, {'key': 'service.name', 'value': {'stringValue': $service}}) AS is_own,
        unnest(flatten([scope.spans FOR scope IN sent.scopeSpans])) AS span
    FROM resources
)
SELECT
    list(DISTINCT coalesce(span.traceId, '')),
    count(*) FILTER (is_own AND span.startTimeUnixNano // 1000 BETWEEN $start_us AND $end_us)
FROM spans
