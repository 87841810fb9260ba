SELECT
    (epoch_us(time) // 60000000)::INTEGER AS minute,
    component, service, node, metric,
    count(*) AS samples,
    avg(value) AS mean,
    -- The last sample and its time give a counter's rate.
    arg_max(value, time) AS last,
    max(epoch_us(time)) AS last_us
FROM metrics
WHERE epoch_us(time) >= $from_us AND epoch_us(time) < $to_us AND value IS NOT NULL
GROUP BY ALL
