-- The first of each event whose hash repeats.
CREATE OR REPLACE TEMP TABLE firsts AS
SELECT {columns}, segment FROM ({landed}) WHERE hash({identity}) IN (FROM repeated)
QUALIFY row_number() OVER (PARTITION BY {identity} ORDER BY segment, source, line) = 1
