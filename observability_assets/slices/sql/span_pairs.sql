-- Each unit's attributes. Where several spans have a key, the nearest one's value counts.
WITH events AS (
    SELECT id, visit, unnest(events ->> '$[*].attributes') AS said FROM span_texts WHERE events IS NOT NULL
), flags AS (
    SELECT
        id, visit, said,
        unnest(['feature_flag.result.variant', 'feature_flag.variant', 'feature_flag.result.value']) AS variant
    FROM events
    WHERE contains(said, '"feature_flag.key"')
), of_spans AS (
    SELECT id, visit, unnest(json_keys(attributes)) AS key, unnest(attributes ->> '$.*') AS value
    FROM (
        SELECT id, visit, attributes FROM span_texts
        UNION ALL
        SELECT id, visit, said FROM events WHERE contains(said, '"exception.')
    )
    UNION ALL
    SELECT id, visit, 'otel.status_description', status_message FROM span_texts
    UNION ALL
    -- A variant means nothing apart from its flag, so the two make one key.
    SELECT
        id, visit,
        concat_ws($separator, 'feature_flag.key', said ->> '"feature_flag.key"', variant),
        said ->> ('$."' || variant || '"')
    FROM flags
), resources AS (
    SELECT resource, unnest(map_entries(json_transform(resource, '"MAP(TEXT, TEXT)"')), recursive := true)
    FROM (SELECT DISTINCT resource FROM span_texts)
), own AS (
    FROM span_sources JOIN span_texts USING (id, visit) WHERE distance = 0
)
SELECT row, key, value, distance, false AS of_resource FROM span_sources JOIN of_spans USING (id, visit)
UNION ALL
SELECT row, key, value, 0, true FROM own JOIN resources USING (resource)
UNION ALL
SELECT row, $node_key, node, 0, true FROM own
