-- All but the first of each event. `repeat` numbers identical rows within a file, so that they all count.
SELECT position
FROM (SELECT *, dense_rank() OVER (PARTITION BY source, alike, time, component ORDER BY line) AS repeat FROM suspects)
QUALIFY row_number() OVER (PARTITION BY {identity} ORDER BY segment, source, line) > 1
