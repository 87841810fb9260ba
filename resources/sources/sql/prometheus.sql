WITH series AS (
    SELECT line, unnest(json_transform(coalesce(text -> '$.data.result', text -> 'result'), '[{
        "metric": "MAP(VARCHAR, VARCHAR)", "values": [["VARCHAR"]], "value": ["VARCHAR"]
    }]')) AS series
    FROM documents
), samples AS (
    SELECT
        line,
        as_labels(map_entries(series.metric)) AS labels,
        coalesce(series.metric['__name__'], $name) || in_braces(list_filter(
            map_entries(series.metric), lambda label: label.key <> '__name__' AND NOT list_contains($places, label.key)
        )) AS metric,
        unnest(coalesce(series.values, [series.value])) AS sample
    FROM series
)
SELECT
    line, labels, metric, sample[1] AS time, sample[2] AS value,
    CASE WHEN sample IS NULL THEN 'no plain samples; query a native histogram through a function' END AS problem
FROM samples
