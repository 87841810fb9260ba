WITH series AS (
    SELECT line, unnest(required(json_transform(coalesce(text -> '$.data.result', text -> 'result'), '[{
        "metric": "JSON", "values": [["VARCHAR"]], "value": ["VARCHAR"], "histograms": ["JSON"], "histogram": "JSON"
    }]'))) AS series
    FROM documents
), named AS MATERIALIZED (
    SELECT
        line,
        '{}' AS resource,
        coalesce(series.metric ->> '__name__', $name) AS metric,
        CASE WHEN starts_with(series.metric, '{')
            THEN nullif(json_merge_patch(series.metric, '{"__name__": null}')::VARCHAR, '{}')
        END AS attributes,
        coalesce(series.histograms, CASE WHEN series.histogram IS NOT NULL THEN [series.histogram] END) AS histograms,
        coalesce(series.values, CASE WHEN series.value IS NOT NULL OR histograms IS NULL THEN [series.value] END) AS samples,
        CASE WHEN NOT starts_with(series.metric, '{') THEN 'the labels in "metric" are not an object' END AS problem
    FROM series
)
SELECT
    line, resource, metric, attributes, sample[1] AS time, sample[2] AS value,
    coalesce(problem, CASE WHEN coalesce(len(sample), 0) < 2 THEN 'a sample is not a time and a value' END) AS problem
FROM (SELECT line, resource, metric, attributes, problem, unnest(samples) AS sample FROM named)
UNION ALL BY NAME
SELECT
    line, resource, metric, attributes, unnest(histograms) ->> 0 AS time,
    'no plain samples; query a native histogram through a function' AS problem
FROM named
