WITH lines AS (
    SELECT
        (epoch_us(time) // 60000000)::INTEGER AS minute,
        component, service, node,
        -- Any word with a digit in it is a variable: ids, times, addresses, sizes.
        left(regexp_replace(left(message, 400), '[\w.:+-]*\d[\w.:+-]*', '#', 'g'), 200) AS pattern,
        coalesce(level, lower(regexp_extract(
            left(message, 120), '\b(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|SEVERE|CRITICAL|FATAL)\b'
        ))) AS stated_level
    FROM logs
    WHERE epoch_us(time) >= $from_us AND epoch_us(time) < $to_us
), counted AS (
    SELECT *, count(*) AS lines FROM lines GROUP BY ALL
)
SELECT
    minute, component, service, node, pattern,
    CASE
        WHEN stated_level <> '' THEN regexp_matches(stated_level, '^(err|severe|crit|fatal|panic|emerg|alert)')
        ELSE regexp_matches(pattern, '(?i)error\b|exception|\b(fatal|panic|fail(ed|ure)?|refused|timed out|timeout)\b')
            AND NOT regexp_matches(pattern, '(?i)\b(level|severity)\W{1,4}(trace|debug|info)\b')
    END AS is_error,
    sum(lines)::BIGINT AS lines
FROM counted
GROUP BY ALL
