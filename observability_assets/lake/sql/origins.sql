-- Each distinct set of what a row's subject depends on. Of a metric with too many series, the fullest are judged.
-- A series with no labels is the only one that its component has, and is always judged.
CREATE OR REPLACE TEMP TABLE origins AS
SELECT
    *,
    metric IS NOT NULL AND coalesce(attributes, resource) IS NOT NULL
        AND row_number() OVER (PARTITION BY metric ORDER BY count DESC, origin) > $most AS overflows
FROM (
    SELECT
        origin, component, service, node, {resource} AS resource, {attributes} AS attributes, {metric} AS metric,
        sum(count) AS count
    FROM ({landed})
    GROUP BY ALL
)
