-- Each series' labels. Its pod and node are among them, under our column names if no label gives them.
WITH given AS (
    SELECT
        series, component, node,
        map_concat(
            json_transform(coalesce(resource, '{}'), '"MAP(VARCHAR, VARCHAR)"'),
            json_transform(coalesce(attributes, '{}'), '"MAP(VARCHAR, VARCHAR)"')
        ) AS labels
    FROM explained_series
), pairs AS (
    SELECT series, unnest(map_entries(labels), recursive := true) FROM given
    UNION ALL
    SELECT series, 'component', component FROM given WHERE NOT list_contains(map_values(labels), component)
    UNION ALL
    SELECT series, 'node', node FROM given WHERE NOT list_contains(map_values(labels), node)
)
FROM pairs WHERE value != ''
