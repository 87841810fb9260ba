-- What each series reached in at least two of a day's hours. So one burst does not widen its range for the whole day.
WITH day AS (
    SELECT
        owner, metric, is_rate,
        count(*)::INTEGER AS hours,
        median(mean) AS mean,
        quantile_cont(mean, 0.75) - quantile_cont(mean, 0.25) AS swing,
        min(low, 2)[-1] AS low, max(high, 2)[-1] AS high,
        min(level_low, 2)[-1] AS level_low, max(level_high, 2)[-1] AS level_high,
        regr_intercept(series_hours.mean, traffic) AS line_start, regr_slope(series_hours.mean, traffic) AS line_slope,
        count(traffic) >= $min_hours AND line_slope > 0 AND regr_r2(series_hours.mean, traffic) >= $follows
            AND max(traffic) >= $traffic_swing * min(traffic) AS follows
    FROM series_hours
    GROUP BY owner, metric, is_rate
)
SELECT
    * EXCLUDE (line_start, line_slope, follows),
    CASE WHEN follows THEN line_start END AS idle, CASE WHEN follows THEN line_slope END AS per_request
FROM day
ORDER BY owner, metric, is_rate
