WITH resources AS (
    SELECT line, unnest(required(request.resourceLogs)) AS sender FROM documents
), scopes AS (
    SELECT line, coalesce(sender.resource.attributes, '{}') AS resource, unnest(required(sender.scopeLogs)) AS scope
    FROM resources
), records AS (
    SELECT
        line, resource, unnest(CASE WHEN scope IS NULL THEN [NULL] ELSE scope.logRecords END) AS record,
        CASE WHEN scope IS NULL THEN 'no list of scopeLogs in a list of resourceLogs' END AS problem
    FROM scopes
)
SELECT
    line,
    resource,
    coalesce(otlp_time(record.timeUnixNano), otlp_time(record.observedTimeUnixNano)) AS time,
    coalesce(
        ['trace', 'debug', 'info', 'warn', 'error', 'fatal'][(TRY_CAST(record.severityNumber AS UTINYINT)::INTEGER + 3) // 4],
        nullif(regexp_extract(lower(record.severityNumber::VARCHAR), 'trace|debug|info|warn|error|fatal'), ''),
        nullif(record.severityText, '')
    ) AS level,
    coalesce(
        nullif(try(decode(from_base64(record.body.bytes))), ''),
        nullif(CASE
            WHEN starts_with(record.body.json, '{') THEN array_to_string(list_transform(
                list_zip(json_keys(record.body.json), record.body.json ->> '$.*'), lambda field: field[1] || '=' || field[2]
            ), ' ')
            ELSE record.body.json ->> '$'
        END, ''),
        nullif(record.attributes ->> '$."exception.message"', ''),
        record.attributes ->> '$."exception.type"',
        record.eventName
    ) AS message,
    otlp_id(record.traceId, 32) AS trace_id,
    otlp_id(record.spanId, 16) AS span_id,
    record.attributes,
    problem
FROM records
