-- Each operation's name without its ids. If a service still has too many, its rare ones share a name.
CREATE OR REPLACE TEMP TABLE operations AS
WITH templated AS (
    SELECT service, operation, template_of(operation) AS template, spans
    FROM (
        SELECT subjects.service, operation, sum(count) AS spans
        FROM ({landed}) JOIN subjects USING (origin)
        GROUP BY ALL
    )
), templates AS (
    SELECT
        service, template,
        count(*) OVER service > $most
            AND (sum(spans) * $most < sum(sum(spans)) OVER service OR sum(spans) < 10) AS is_rare
    FROM templated
    GROUP BY service, template
    WINDOW service AS (PARTITION BY service)
)
SELECT templated.service, operation, CASE WHEN is_rare THEN '(other)' ELSE templated.template END AS template, is_rare
FROM templated
JOIN templates ON templated.service IS NOT DISTINCT FROM templates.service AND templated.template = templates.template
