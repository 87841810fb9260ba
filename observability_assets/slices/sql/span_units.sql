-- A unit is a call that a service made, or all its own work for one trace. This is a sample of each kind of unit.
CREATE OR REPLACE TEMP TABLE span_units AS
WITH units AS MATERIALIZED (
    SELECT
        CASE WHEN outbound THEN id ELSE span_work.visit END AS unit,
        is_recent,
        min(trace) AS trace,
        min(visit) AS visit,
        min(population) AS population,
        max(end_us) AS end_us,
        bool_or(failed_first) AS failed_first,
        bool_or(failed) AS failed,
        coalesce(bool_or(self_us > self_limit_us), false) AS slow
    FROM span_work
    LEFT JOIN span_limits USING (series)
    GROUP BY unit, is_recent
), populations AS (
    SELECT
        population,
        -- Where nothing is amiss, a few are enough to say so.
        count(*) FILTER (is_recent AND (failed_first OR slow)) >= 2 + 1.5 * count(*) FILTER (is_recent)
            * coalesce(avg((failed_first OR slow)::INTEGER) FILTER (NOT is_recent), 0) AS is_harmed
    FROM units
    GROUP BY ALL
), strata AS (
    SELECT
        population, is_recent, failed_first, slow,
        count(*) AS size,
        CASE WHEN any_value(is_harmed)
            THEN greatest($min_quota, $budget // (SELECT greatest(count_if(is_harmed), 4) FROM populations))
            ELSE least($min_quota, greatest($min_quota // 5, $budget // (SELECT count(*) FROM populations))) END AS quota
    FROM units JOIN populations USING (population)
    GROUP BY ALL
)
SELECT
    (row_number() OVER (ORDER BY unit, is_recent) - 1)::INTEGER AS row,
    unit, trace, visit, is_recent, end_us, failed_first, failed, slow,
    size / count(*) OVER (PARTITION BY population, is_recent, failed_first, slow) AS weight
FROM units JOIN strata USING (population, is_recent, failed_first, slow)
WHERE hash(unit) % size::UBIGINT < quota
