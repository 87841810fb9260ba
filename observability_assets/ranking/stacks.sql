-- The latest log lines of some services and nodes that have a stack trace, in their message or in an attribute.
WITH lines AS (
    SELECT
        time, coalesce(service, component) AS owner, message,
        CASE WHEN contains(attributes, 'stack')
            THEN list_any_value(list_transform($keys::TEXT[], lambda key: attributes ->> ('$."' || key || '"')))
        END AS attached
    FROM logs
    WHERE time >= $start AND time < $end AND list_contains($owners::TEXT[], owner)
), latest AS (
    SELECT owner, unnest(max_by({'time': time, 'message': message, 'attached': attached}, (time, message), $most), recursive := true)
    FROM lines
    WHERE attached IS NOT NULL OR regexp_matches(message, $hint)
    GROUP BY owner
)
SELECT owner, message, coalesce(attached, message) AS stack FROM latest ORDER BY time DESC, message
