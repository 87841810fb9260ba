SELECT
    (end_us // 60000000)::INTEGER AS minute, component, service, node, location,
    count(*) AS spans, count_if(failed)::BIGINT AS failed, avg(duration_us) AS mean_us, max(duration_us) AS max_us
-- As `known_us` in span_macros.sql.
FROM (SELECT *, epoch_us(time) + least(coalesce(duration_us, 0), 3600000000) AS end_us FROM spans)
WHERE end_us >= $from_us AND end_us < $to_us
GROUP BY ALL
ORDER BY ALL NULLS FIRST
