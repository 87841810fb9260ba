-- In order: a URL's query, then UUIDs, addresses and words that are mostly digits, then the numbers in a path.
CREATE OR REPLACE TEMP MACRO template_of(name) AS regexp_replace(regexp_replace(regexp_replace(
    name,
    '(/[^\s?]*)\?\S*=\S*', '\1'),
    '(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[\w.+-]+(@|%40)[\w-]+\.[\w.-]+|\b[0-9a-f]{8,}\b'
        || '|[a-z\d]*(\d{4}|\d[a-z]+\d+[a-z]+\d)[a-z\d]*',
    '{id}', 'g'),
    '([/=#]|/[A-Za-z]+[_-])\d+\b', '\1{id}', 'g'
);
