-- How much of the metric each series has in each interval: its events, or its level times the seconds that it held.
WITH steps AS (
    SELECT component, coalesce(median(since_s), $step_s) AS step_s FROM explained_samples GROUP BY ALL
), senders AS (
    SELECT period, component, resource, epoch(min(time)) AS first_s FROM explained_rows GROUP BY ALL
), levels AS (
    SELECT
        samples.*,
        CASE
            WHEN $type != 'counter' THEN value
            WHEN rise >= 0 THEN rise / since_s
            -- It has restarted from zero.
            WHEN rise < 0 THEN value / since_s
            -- A series appears with its first event. But the total of a sender that is new to us may be of any age.
            WHEN at_s - first_s > step_s / 2 THEN value / step_s
        END AS level,
        -- A series that misses a turn was absent, unless it is a counter, which went on counting.
        at_s + CASE WHEN until_s < 1.5 * step_s OR $type = 'counter' THEN coalesce(until_s, step_s) ELSE step_s END AS end_s
    FROM explained_samples AS samples
    JOIN steps USING (component)
    JOIN senders
        ON (senders.period, senders.component, senders.resource)
        IS NOT DISTINCT FROM (samples.period, samples.component, samples.resource)
), held AS (
    -- A counter's first sample takes the rate that follows it.
    SELECT * REPLACE (
        coalesce(level, lead(level) OVER (PARTITION BY period, component, node, resource, attributes ORDER BY at_s)) AS level
    )
    FROM levels
)
SELECT
    component, node, resource, attributes, intervals.number AS interval, count_if(level != 0)::BIGINT AS samples,
    sum(CASE WHEN $type = 'delta' THEN level ELSE level * (least(end_s, to_s) - greatest(at_s, from_s)) END) AS amount
FROM held
JOIN explained_intervals AS intervals
    ON intervals.period = held.period AND at_s < to_s AND (at_s >= from_s OR ($type != 'delta' AND end_s > from_s))
WHERE level IS NOT NULL
GROUP BY ALL
ORDER BY ALL
