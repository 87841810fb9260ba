-- Each time in microseconds, and what is wrong with it.
SELECT
    us,
    CASE WHEN coalesce(us NOT BETWEEN getvariable('earliest_us') AND getvariable('latest_us'), true)
        THEN time_problem(time::VARCHAR, us)
    END AS problem
FROM (SELECT time, {us} AS us FROM times)
