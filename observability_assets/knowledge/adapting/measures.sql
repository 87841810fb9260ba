-- For some documents: their size, their score on reweighted words, and their likeness to a projected vector.
WITH wanted AS (
    SELECT unnest($terms::text[]) AS term, unnest($weights::float8[]) AS weight
), lexical AS (
    SELECT doc, unit, sum(impact * weight) AS words
    FROM postings JOIN wanted USING (term)
    WHERE term = ANY($terms::text[]) AND doc = ANY($docs::int[])
    GROUP BY doc, unit
), measures AS (
    SELECT doc, 1 AS units, 0::float8 AS whole, 0::float8 AS part, NULL::float8 AS meaning
    FROM units WHERE doc = ANY($docs::int[])
    UNION ALL
    SELECT doc, 0, CASE WHEN unit < 0 THEN words ELSE 0 END, CASE WHEN unit < 0 THEN 0 ELSE words END, NULL FROM lexical
    UNION ALL
    SELECT doc, 0, 0, 0, meaning FROM ({meanings}) AS semantic WHERE doc = ANY($docs::int[])
)
SELECT doc, sum(units)::float8, max(whole), max(part), coalesce(max(meaning), 0), coalesce(avg(meaning), 0)
FROM measures
GROUP BY doc
