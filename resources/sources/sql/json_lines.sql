SELECT line, text, json_valid(text) AS valid FROM documents WHERE regexp_matches(text, '\S')
