WITH streams AS (
    SELECT line, unnest(json_transform(coalesce(text -> '$.data.result', text -> 'streams'), '[{
        "stream": "MAP(VARCHAR, VARCHAR)", "values": [["VARCHAR"]]
    }]'), max_depth := 2)
    FROM documents
), entries AS (
    SELECT
        line,
        -- A stream's other labels may differ on every line.
        as_labels(list_filter(map_entries(stream), lambda label: list_contains($places, label.key))) AS labels,
        nullif(coalesce(stream['level'], stream['severity'], stream['detected_level']), 'unknown') AS level,
        padded(stream['trace_id'], 32) AS trace_id,
        padded(stream['span_id'], 16) AS span_id,
        unnest("values") AS entry
    FROM streams
)
SELECT * EXCLUDE (entry), entry[1] AS time, entry[2] AS message FROM entries
