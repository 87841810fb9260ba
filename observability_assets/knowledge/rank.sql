-- The documents that pass the filter, best first, each with its best unit. DuckDB and PostgreSQL both run this.
WITH kept AS MATERIALIZED (
    SELECT
        doc,
        CASE WHEN alert_rule && $named_rule::text[] THEN $rule_bonus ELSE 0 END
            + CASE WHEN doc = ANY($linked::int[]) THEN $link_bonus ELSE 0 END
            + CASE WHEN service && $named_service::text[] THEN $service_bonus ELSE 0 END AS bonus,
        CASE WHEN category && $likely::text[] THEN $category_boost ELSE 1 END
            * CASE WHEN period IS NULL THEN 1 WHEN period && $period::text[] THEN $period_boost ELSE 1 / $period_boost END
            AS boost
    FROM documents
    WHERE known_at <= $as_of {filters}
), wanted AS (
    SELECT unnest($terms::text[]) AS term, unnest($weights::float8[]) AS weight, unnest($shares::float8[]) AS share
), lexical AS MATERIALIZED (
    SELECT doc, unit, sum(impact * weight) AS words, sum(share) AS covered
    FROM postings JOIN wanted USING (term)
    WHERE term = ANY($terms::text[]) AND doc IN (SELECT doc FROM kept)
    GROUP BY doc, unit
), semantic AS MATERIALIZED (
    {meanings}
), measures AS (
    SELECT doc, unit, words, covered, NULL::float8 AS meaning FROM lexical
    UNION ALL
    SELECT doc, unit, 0, 0, meaning FROM semantic WHERE doc IN (SELECT doc FROM kept)
    UNION ALL
    SELECT doc, -1, 0, 0, NULL FROM kept WHERE bonus > 0 OR doc = ANY($first::int[])
), by_document AS MATERIALIZED (
    SELECT
        doc,
        max(CASE WHEN unit < 0 THEN words ELSE 0 END) AS whole,
        max(CASE WHEN unit < 0 THEN 0 ELSE words END) AS part,
        max(CASE WHEN unit < 0 THEN 0 ELSE covered END) AS covered,
        coalesce(max(meaning), 0) AS meaning
    FROM measures
    GROUP BY doc
), scale AS MATERIALIZED (
    -- Words count from nothing up to the best, and meaning from that of unrelated texts.
    SELECT
        greatest(max(whole), 1e-9) AS whole, greatest(max(part), 1e-9) AS part,
        greatest(max(meaning) - $unrelated, 1e-9) AS meaning
    FROM by_document
), best AS MATERIALIZED (
    SELECT
        doc, covered, own.meaning,
        round((boost * (
            bonus + $lexical * (own.whole / scale.whole + own.part / scale.part) / 2
            + (1 - $lexical) * greatest(own.meaning - $unrelated, 0) / scale.meaning
        ))::decimal(12, 6), 4)::float8 AS score
    FROM by_document AS own JOIN kept USING (doc) CROSS JOIN scale
    ORDER BY doc = ANY($first::int[]) DESC, score DESC, doc
    LIMIT $page OFFSET $passed
), passages AS (
    SELECT
        units.doc, units.unit,
        row_number() OVER (
            PARTITION BY units.doc
            ORDER BY $lexical * coalesce(words, 0) / scale.part + coalesce(semantic.meaning, 0) DESC, units.unit
        ) AS place
    FROM units
    LEFT JOIN (SELECT * FROM lexical WHERE doc IN (SELECT doc FROM best)) AS lexical ON lexical.unit = units.unit
    LEFT JOIN (SELECT * FROM semantic WHERE doc IN (SELECT doc FROM best)) AS semantic ON semantic.unit = units.unit
    CROSS JOIN scale
    WHERE units.doc IN (SELECT doc FROM best)
)
SELECT best.doc, unit, score, covered::float8, meaning::float8
FROM best JOIN passages ON passages.doc = best.doc AND place = 1
ORDER BY score DESC, best.doc
