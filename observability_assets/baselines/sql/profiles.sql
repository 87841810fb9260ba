-- Each series' band for one hour. It holds what was reached on at least two days, so one incident does not widen it.
WITH ever AS MATERIALIZED (
    SELECT
        -- A number is faster to group by than the three keys.
        row_number() OVER ()::INTEGER AS series,
        owner, metric, is_rate, sum(hours) AS hours, count(*) AS days, median(mean) AS mean, median(swing) AS swing,
        CASE WHEN days < $min_days THEN 1 ELSE 2 END AS rank,
        min(low, 2)[rank] AS low, max(high, 2)[rank] AS high,
        min(level_low, 2)[rank] AS level_low, max(level_high, 2)[rank] AS level_high,
        count(per_request) >= greatest($min_days, days / 2) AS follows,
        median(idle) AS idle, median(per_request) AS per_request
    FROM series_days
    GROUP BY owner, metric, is_rate
), around AS (
    -- This hour and the two beside it, on each earlier day.
    SELECT
        series, round(epoch($hour - hour) / 86400)::TINYINT AS ago, avg(mean)::FLOAT AS mean,
        min(low) AS low, max(high) AS high, min(level_low) AS level_low, max(level_high) AS level_high
    FROM series_hours
    JOIN (SELECT owner, metric, is_rate, series FROM ever) USING (owner, metric, is_rate)
    GROUP BY series, ago
), weekly AS (
    -- At this time, its days of the week differ from each other far more than from themselves a week later.
    SELECT series, true AS is_weekly
    FROM (
        SELECT series, min(mean) AS lesser, max(mean) AS greater
        FROM around
        GROUP BY series, ago % 7
        HAVING count(*) = 2
    )
    GROUP BY series
    HAVING count(*) = 7
        AND max(lesser) - min(greater) > greatest($weekly * avg(greater - lesser), $min_swing * abs(avg(greater)))
), now AS (
    SELECT
        series, is_weekly, CASE WHEN is_weekly THEN $days ELSE count(*) END AS days,
        median(mean) AS mean,
        CASE WHEN days < $min_days THEN 1 ELSE 2 END AS rank,
        min(low, 2)[rank] AS low, max(high, 2)[rank] AS high,
        min(level_low, 2)[rank] AS level_low, max(level_high, 2)[rank] AS level_high
    FROM around
    LEFT JOIN weekly USING (series)
    WHERE is_weekly IS NULL OR ago % 7 = 0
    GROUP BY series, is_weekly
), ranges AS (
    SELECT
        owner, metric, is_rate, ever, now,
        greatest($min_margin, $margin_days / (ever.days + $margin_days - 1)) AS share,
        $min_change * abs(ever.mean) AS least_margin,
        least(ever.low, now.low) AS lowest, greatest(ever.high, now.high) AS highest,
        least(ever.level_low, now.level_low) AS lowest_level, greatest(ever.level_high, now.level_high) AS highest_level,
        highest_level - lowest_level AS whole,
        CASE WHEN now.days >= $shape_days AND (now.is_weekly OR ever.swing > $min_swing * whole)
            AND now.level_high - now.level_low < $shaped * whole
            THEN greatest($shape_margin * whole, least_margin) END AS shape_margin
    FROM ever
    LEFT JOIN now USING (series)
    WHERE ever.hours >= $min_hours
), rising AS (
    SELECT owner, metric, is_rate, regr_slope(high, epoch(hour) / 3600) AS slope, arg_max(high, hour) AS reached
    FROM last_hours
    WHERE NOT is_rate
    GROUP BY ALL
    HAVING count(*) = $drift_hours AND slope > $min_change * abs(reached) / $drift_hours
        AND regr_r2(high, epoch(hour) / 3600) >= $straight
)
SELECT
    owner, metric, is_rate,
    ever.days::INTEGER AS days,
    CASE WHEN now.days >= $min_days THEN now.mean ELSE ever.mean END AS expected,
    lowest - greatest(share * abs(ever.mean - lowest), least_margin) AS low,
    highest + greatest(share * abs(highest - ever.mean), least_margin) AS high,
    greatest(lowest_level - greatest(share * abs(ever.mean - lowest_level), least_margin), now.level_low - shape_margin)
        AS level_low,
    least(highest_level + greatest(share * abs(highest_level - ever.mean), least_margin), now.level_high + shape_margin)
        AS level_high,
    CASE WHEN now.days >= $min_days THEN now.low - greatest(share * abs(ever.mean - now.low), least_margin) END
        AS recurring_low,
    CASE WHEN now.days >= $min_days THEN now.high + greatest(share * abs(now.high - ever.mean), least_margin) END
        AS recurring_high,
    CASE WHEN ever.follows THEN ever.idle END AS idle, CASE WHEN ever.follows THEN ever.per_request END AS per_request,
    slope, rising.reached
FROM ranges
FULL JOIN rising USING (owner, metric, is_rate)
ORDER BY owner, metric, is_rate
