-- A month is a name, or a number that follows the year or cannot be the day.
CREATE OR REPLACE TEMP MACRO month_and_day(one, other, follows_year) AS CASE
    WHEN one >= 'A' THEN month(try_strptime(replace(one || ' ', 'SEPT ', 'SEP '), ['%b ', '%B '])) || '-' || other
    WHEN other >= 'A' THEN month(try_strptime(replace(other || ' ', 'SEPT ', 'SEP '), ['%b ', '%B '])) || '-' || one
    WHEN follows_year THEN one || '-' || other
    WHEN TRY_CAST(one AS INTEGER) > 12 THEN other || '-' || one
    WHEN TRY_CAST(other AS INTEGER) > 12 OR one = other THEN one || '-' || other
END;

-- Moves the year to just after the day and month, from the start (2026-DEC-20 9:15 PM) or from the end, as `date` has it.
CREATE OR REPLACE TEMP MACRO year_third(text) AS regexp_replace(
    regexp_replace(text, '^(\d{4})[-/. ]([A-Z]+|\d\d?)[-/. ](\d\d?)\b', '\2 \3 \1'),
    '^(.* \d\d?) (\d\d:[\d:.]+(?: \S+)?) (\d{4})$', '\1 \3 \2'
);

-- A date as ISO 8601: 20 Dec 2026 09:15, Dec 20, 2026, and the forms of mail, Apache and `date`.
CREATE OR REPLACE TEMP MACRO year_first(text) AS list_transform(
    [regexp_extract(
        year_third(upper(text)),
        '^\[?(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? +)?([A-Z]+|\d\d?)(?:ST|ND|RD|TH)?[-/. ]+'
            || '([A-Z]+|\d\d?)(?:ST|ND|RD|TH)?[-/., ]+(\d{4})(?:(?:[ ,:@]+| AT )(\d\d?)(:\d\d)(:\d\d(?:[.,]\d+)?)?'
            || '[\s\x{202F}]*([AP]M)? *(?:(Z|UTC?|GMT)|(?:GMT|UTC)?([-+]\d\d(?::?\d\d)?)(?: \(.*\))?)?)?\]?$',
        ['one', 'other', 'year', 'hour', 'minute', 'second', 'half', 'utc', 'shift']
    )],
    lambda part: part.year || '-' || month_and_day(part.one, part.other, regexp_matches(text, '^\d{4}'))
    || CASE WHEN part.hour = '' THEN '' ELSE
        ' ' || CASE part.half
            WHEN '' THEN TRY_CAST(part.hour AS INTEGER)
            ELSE TRY_CAST(part.hour AS INTEGER) % 12 + if(part.half = 'PM', 12, 0)
        END || part.minute || if(part.second = '', ':00', replace(part.second, ',', '.'))
        || if(part.utc = '', part.shift, 'Z')
    END
)[1];

-- 20261220T091500Z and 2026.12.20 09:15.
CREATE OR REPLACE TEMP MACRO with_dashes(text) AS regexp_replace(
    regexp_replace(text, '^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)', '\1-\2-\3T\4:\5:\6'),
    '^(\d{4})\.(\d\d?)\.(\d\d?)\b', '\1-\2-\3'
);

SELECT CASE WHEN TRY_CAST(year_first(text) AS TIMESTAMPTZ) IS NOT NULL THEN year_first(text) ELSE with_dashes(text) END
FROM dates
