-- Few events land twice, so only those whose hashes repeat are compared.
CREATE OR REPLACE TEMP TABLE repeated AS
SELECT hash({identity}) AS event FROM ({landed}) GROUP BY event HAVING count(*) > 1
