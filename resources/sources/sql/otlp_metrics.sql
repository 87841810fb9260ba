WITH resources AS (
    SELECT line, unnest(required(request.resourceMetrics)) AS sender FROM documents
), scopes AS (
    SELECT line, coalesce(sender.resource.attributes, '{}') AS resource, unnest(required(sender.scopeMetrics)) AS scope
    FROM resources
), metrics AS MATERIALIZED (
    SELECT
        line, resource, unnest(CASE WHEN scope IS NULL THEN [NULL] ELSE scope.metrics END) AS metric,
        CASE WHEN scope IS NULL THEN 'no list of scopeMetrics in a list of resourceMetrics' END AS problem
    FROM scopes
), numbers AS (
    SELECT
        line, resource, metric.name, metric.unit, NULL AS temporality, NULL AS monotonic,
        unnest(metric.gauge.dataPoints) AS point
    FROM metrics
    UNION ALL
    SELECT
        line, resource, metric.name, metric.unit, metric.sum.aggregationTemporality::VARCHAR,
        metric.sum.isMonotonic::VARCHAR, unnest(metric.sum.dataPoints)
    FROM metrics
), totals AS (
    SELECT
        line, resource, metric.name, metric.unit,
        coalesce(metric.histogram.aggregationTemporality, metric.exponentialHistogram.aggregationTemporality)::VARCHAR
            AS temporality,
        unnest(list_concat(
            list_transform(metric.histogram.dataPoints, lambda each: {
                point: otlp_point(each), count: each.count::VARCHAR, sum: each.sum::VARCHAR,
                buckets: as_list(list_transform(each.bucketCounts, lambda size, n:
                    bucket(each.explicitBounds[n - 1], each.explicitBounds[n], size)
                ))
            }),
            list_transform(metric.exponentialHistogram.dataPoints, lambda each: {
                point: otlp_point(each), count: each.count::VARCHAR, sum: each.sum::VARCHAR,
                buckets: as_list(list_filter(list_concat(
                    list_reverse(list_transform(each.negative.bucketCounts, lambda size, n: bucket(
                        -exponential_bound(each, each.negative, n), -exponential_bound(each, each.negative, n - 1), size
                    ))),
                    [bucket(0, 0, each.zeroCount)],
                    list_transform(each.positive.bucketCounts, lambda size, n: bucket(
                        exponential_bound(each, each.positive, n - 1), exponential_bound(each, each.positive, n), size
                    ))
                ), lambda one: one.count > 0))
            }),
            list_transform(metric.summary.dataPoints, lambda each: {
                point: otlp_point(each), count: each.count::VARCHAR, sum: each.sum::VARCHAR,
                buckets: as_list(list_transform(each.quantileValues, lambda one:
                    {quantile: finite(coalesce(one.quantile, '0')), value: finite(coalesce(one.value, '0'))}
                ))
            })
        )) AS total
    FROM metrics
), points AS (
    SELECT * REPLACE (otlp_point(point) AS point), coalesce(point.asDouble::VARCHAR, point.asInt::VARCHAR) AS number
    FROM numbers
    UNION ALL BY NAME
    SELECT * EXCLUDE (total), total.point, coalesce(total.count, '0') AS count, total.sum, total.buckets FROM totals
), timed AS (
    SELECT
        * REPLACE (CASE
            WHEN regexp_matches(temporality, '(?i)^1$|delta$') THEN 'delta'
            WHEN regexp_matches(temporality, '(?i)^2$|cumulative$') THEN 'cumulative'
        END AS temporality),
        CASE WHEN point.seconds > 0 THEN 'rate' ELSE 'delta' END AS delta_type
    FROM points
), samples AS (
    -- A delta becomes a rate, and a running total is named as Prometheus names one.
    SELECT line, resource, name, unit, temporality, point, buckets, unnest(CASE
        WHEN count IS NULL AND temporality = 'delta' THEN [{suffix: '', type: delta_type, value: a_second(number, point)}]
        WHEN count IS NULL AND monotonic = 'true'
            THEN [{suffix: CASE WHEN ends_with(name, '_total') THEN '' ELSE '_total' END, type: 'counter', value: number}]
        WHEN count IS NULL THEN [{suffix: '', type: 'gauge', value: number}]
        WHEN temporality = 'delta' THEN [
            {suffix: '', type: 'gauge', value: (TRY_CAST(sum AS DOUBLE) / nullif(TRY_CAST(count AS DOUBLE), 0))::VARCHAR},
            {suffix: '_count', type: delta_type, value: a_second(count, point)}
        ]
        ELSE [{suffix: '_sum', type: 'counter', value: sum}, {suffix: '_count', type: 'counter', value: count}]
    END) AS sample
    FROM timed
)
SELECT
    line,
    resource,
    point.time,
    nullif(name, '') || sample.suffix AS metric,
    CASE WHEN point.recorded THEN sample.value END AS value,
    point.attributes,
    unit,
    sample.type,
    temporality,
    CASE WHEN sample.suffix = '_count' THEN buckets END AS buckets
FROM samples
UNION ALL BY NAME
SELECT line, resource, metric.name AS metric, coalesce(problem, 'not a gauge, sum, histogram or summary') AS problem
FROM metrics
WHERE metric.gauge IS NULL AND metric.sum IS NULL AND metric.histogram IS NULL
    AND metric.exponentialHistogram IS NULL AND metric.summary IS NULL
