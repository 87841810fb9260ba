WITH resources AS (
    SELECT line, unnest(request.resourceLogs) AS sender FROM documents
), scopes AS (
    SELECT line, as_labels(otlp_pairs(sender.resource.attributes)) AS labels, unnest(sender.scopeLogs) AS scope
    FROM resources
), records AS (
    SELECT line, labels, unnest(scope.logRecords) AS record FROM scopes
)
SELECT
    line,
    labels,
    coalesce(otlp_time(record.timeUnixNano), otlp_time(record.observedTimeUnixNano)) AS time,
    coalesce(
        ['trace', 'debug', 'info', 'warn', 'error', 'fatal'][(TRY_CAST(record.severityNumber AS INTEGER) + 3) // 4],
        nullif(record.severityText, '')
    ) AS level,
    coalesce(
        otlp_text(record.body),
        -- Of a structured body, the text fields. From protobuf each is still its tag, its length and its bytes.
        nullif(array_to_string(list_transform(record.body.kvlistValue.values, lambda field: field.key || '=' || CASE
            WHEN typeof(field.value) <> 'BLOB' THEN try(field.value::VARCHAR ->> 'stringValue')
            WHEN starts_with(hex(field.value), '0A')
                THEN try(decode(unhex(regexp_replace(hex(field.value), '^0A([89A-F].)*..', ''))))
        END), ' '), ''),
        value_of(otlp_pairs(record.attributes), 'exception.message'),
        record.eventName
    ) AS message,
    otlp_id(record.traceId, 32) AS trace_id,
    otlp_id(record.spanId, 16) AS span_id
FROM records
