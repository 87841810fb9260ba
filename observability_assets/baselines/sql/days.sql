-- What each series reached in at least two of a day's hours. So one burst does not widen its range for the whole day.
SELECT
    owner, metric, is_rate,
    count(*)::INTEGER AS hours,
    median(mean) AS mean,
    quantile_cont(mean, 0.75) - quantile_cont(mean, 0.25) AS swing,
    min(low, 2)[-1] AS low, max(high, 2)[-1] AS high,
    min(level_low, 2)[-1] AS level_low, max(level_high, 2)[-1] AS level_high
FROM series_hours
GROUP BY ALL
ORDER BY ALL
