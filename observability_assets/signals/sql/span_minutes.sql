SELECT
    minute_of(known_us(time, duration_us)) AS minute,
    component, service, node,
    count(*) AS spans,
    count_if(failed)::BIGINT AS failed,
    avg(duration_us) AS mean_us
FROM spans
WHERE known_us(time, duration_us) >= $from_us AND known_us(time, duration_us) < $to_us
GROUP BY ALL
