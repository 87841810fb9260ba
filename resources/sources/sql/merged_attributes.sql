-- Text that is no JSON object is kept as one attribute, so that it does not cost the others.
SELECT CASE
    WHEN more IS NULL THEN attributes
    WHEN coalesce(trim(attributes), '') = '' THEN more
    WHEN try(json_type(attributes)) = 'OBJECT' THEN json_merge_patch(attributes, more)::VARCHAR
    ELSE json_merge_patch(json_object('attributes', attributes), more)::VARCHAR
END AS attributes
FROM documents
