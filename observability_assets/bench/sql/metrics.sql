-- A hundred series for each pod, sampled twice a minute.
WITH samples AS (
    SELECT
        range AS sample, range // $series * 30000000 AS us, range % $series AS series,
        series % 100 AS number, series // 100 % 100 AS owner, series // 10000 AS replica
    FROM range(120 * $series)
)
SELECT
    $start_us + us AS time,
    pod_name(owner, replica) AS component,
    service_name(owner) AS service,
    node_name(owner, replica) AS node,
    CASE number WHEN 0 THEN 'cpu_percent' WHEN 1 THEN 'memory_bytes' ELSE 'gauge_' || number END AS metric,
    round(if(number = 0 AND is_hit(owner, us), 94, 20 + number) + 4 * draw(sample, 40), 2) AS value
FROM samples
