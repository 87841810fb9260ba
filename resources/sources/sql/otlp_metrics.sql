WITH resources AS (
    SELECT line, unnest(request.resourceMetrics) AS sender FROM documents
), scopes AS (
    SELECT line, as_labels(otlp_pairs(sender.resource.attributes)) AS labels, unnest(sender.scopeMetrics) AS scope
    FROM resources
), metrics AS MATERIALIZED (
    SELECT line, labels, unnest(scope.metrics) AS metric FROM scopes
), numbers AS (
    SELECT line, labels, metric.name, NULL AS temporality, NULL AS monotonic, unnest(metric.gauge.dataPoints) AS point
    FROM metrics
    UNION ALL
    SELECT
        line, labels, metric.name, metric.sum.aggregationTemporality::VARCHAR, metric.sum.isMonotonic::VARCHAR,
        unnest(metric.sum.dataPoints)
    FROM metrics
), totals AS (
    SELECT
        line, labels, metric.name,
        coalesce(metric.histogram.aggregationTemporality, metric.exponentialHistogram.aggregationTemporality)::VARCHAR
            AS temporality,
        unnest(list_concat(
            otlp_totals(metric.histogram), otlp_totals(metric.exponentialHistogram), otlp_totals(metric.summary)
        )) AS point
    FROM metrics
), points AS (
    SELECT
        * EXCLUDE (point), otlp_point(point) AS point,
        coalesce(point.asDouble::VARCHAR, point.asInt::VARCHAR) AS number, NULL AS count, NULL AS sum
    FROM numbers
    UNION ALL BY NAME
    SELECT * EXCLUDE (point), point.point AS point, coalesce(point.count, '0') AS count, point.sum AS sum FROM totals
), samples AS (
    -- A delta becomes a rate, and a running total is named as Prometheus names one.
    SELECT line, labels, name, point, unnest(CASE
        WHEN count IS NULL AND is_delta THEN [{suffix: '', value: a_second(number, point)}]
        WHEN count IS NULL AND monotonic = 'true' AND NOT ends_with(name, '_total') THEN [{suffix: '_total', value: number}]
        WHEN count IS NULL THEN [{suffix: '', value: number}]
        WHEN is_delta THEN [
            {suffix: '', value: (TRY_CAST(sum AS DOUBLE) / nullif(TRY_CAST(count AS DOUBLE), 0))::VARCHAR},
            {suffix: '_count', value: a_second(count, point)}
        ]
        ELSE [{suffix: '_sum', value: sum}, {suffix: '_count', value: count}]
    END) AS sample
    FROM (SELECT *, temporality IN ('1', 'AGGREGATION_TEMPORALITY_DELTA') AS is_delta FROM points)
)
SELECT
    line,
    labels,
    point.time,
    nullif(name, '') || sample.suffix || point.series AS metric,
    CASE WHEN point.recorded THEN sample.value END AS value
FROM samples
