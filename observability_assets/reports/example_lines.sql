-- A component's last lines in one trace, or of one pattern. A stack trace may be in an attribute.
WITH latest AS (
    SELECT time, component, message, trace_id, attributes
    FROM logs
    WHERE $name IN (component, service, node) AND epoch_us(time) >= $from_us AND epoch_us(time) < $to_us
        AND CASE
            WHEN $trace IS NOT NULL THEN trace_id = $trace
            ELSE $pattern = left(regexp_replace(regexp_replace(left(message, 400), $colour, '', 'g'), $variable, '#', 'g'), 200)
        END
    ORDER BY time DESC, message
    LIMIT $most
)
SELECT
    time, component, message, trace_id,
    coalesce(list_any_value(list_transform($keys::TEXT[], lambda key: attributes ->> ('$."' || key || '"'))), message) AS stack
FROM latest
