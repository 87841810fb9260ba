SELECT DISTINCT unnest(try(json_keys(text))) AS key FROM documents ORDER BY key
