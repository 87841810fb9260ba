SELECT
    key, subjects.component, subjects.service, subjects.node, subjects.location, landed.resource, landed.attributes,
    coalesce(series.metric, landed.metric) AS metric,
    CASE WHEN subjects.dropped = 'series' THEN 'overflow' ELSE series.series END AS series,
    coalesce(subjects.dropped, landed.dropped) AS dropped
FROM ({landed}) AS landed
JOIN subjects USING (origin)
LEFT JOIN series USING (origin)
