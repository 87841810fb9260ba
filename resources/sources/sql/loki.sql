WITH parsed AS (
    SELECT line, unnest(required(json_transform(
        coalesce(text -> '$.data.result', text -> 'streams', CASE WHEN json_exists(text, '$.line') THEN json_array(
            json_object('stream', text -> 'labels', 'values', [[text ->> 'timestamp', text ->> 'line']])
        ) END),
        '[{"stream": "JSON", "values": [["VARCHAR"]]}]'
    ))) AS given
    FROM documents
), streams AS (
    SELECT line, pairs_in(given.stream) AS labels, given.values FROM parsed
), entries AS (
    SELECT
        line,
        coalesce(as_object(list_filter(labels, lambda pair: loki_column(pair) = '')), '{}') AS resource,
        loki_columns(labels) AS of_stream,
        unnest(required("values")) AS entry
    FROM streams
), described AS (
    -- A push gives a line's metadata as it is. A reply may sort it into two kinds.
    SELECT
        *,
        CASE WHEN starts_with(entry[3], '{') AND json_valid(entry[3]) THEN entry[3] END AS third,
        CASE
            WHEN regexp_matches(third, '^\{"(structuredMetadata|parsed)":\{') THEN pairs_in(third -> 'structuredMetadata')
            ELSE pairs_in(third)
        END AS metadata,
        pairs_in(third -> 'parsed') AS extracted
    FROM entries
), sorted AS (
    SELECT
        line, resource, entry,
        list_concat(loki_columns(list_concat(metadata, extracted)), of_stream) AS own,
        as_object(list_filter(metadata, lambda pair: regexp_matches(pair.key, $places))) AS place,
        as_object(list_filter(
            list_concat(list_filter(metadata, lambda pair: NOT regexp_matches(pair.key, $places)), extracted),
            lambda pair: loki_column(pair) = ''
        )) AS attributes
    FROM described
)
SELECT
    line,
    CASE WHEN place IS NULL THEN resource ELSE json_merge_patch(place, resource)::VARCHAR END AS resource,
    attributes,
    entry[1] AS time,
    entry[2] AS message,
    coalesce(
        value_of(own, 'level'), value_of(own, 'lvl'), value_of(own, 'loglevel'), value_of(own, 'severity'),
        value_of(own, 'severitytext'), value_of(own, 'detectedlevel')
    ) AS level,
    padded(value_of(own, 'traceid'), 32) AS trace_id,
    padded(value_of(own, 'spanid'), 16) AS span_id,
    CASE WHEN coalesce(len(entry), 0) < 2 THEN 'not a time and a line in a stream''s "values"' END AS problem
FROM sorted
