# Forgets what could not be known at the time that <urn:ontoscope:as-of> is corr:at.

# A plain statement goes with the observation that dates it.
DELETE { GRAPH ?g { ?s ?p ?o } }
WHERE {
    <urn:ontoscope:as-of> corr:at ?now .
    GRAPH ?g { [] corr:detectedAt ?known ; rdf:subject ?s ; rdf:predicate ?p ; rdf:object ?o }
    FILTER (?known > ?now)
} ;

# A link to a Kubernetes object goes with that object.
DELETE { GRAPH ?g { ?s ?p ?object } }
WHERE {
    <urn:ontoscope:as-of> corr:at ?now .
    GRAPH ?g { ?object k8s:kind [] ; corr:detectedAt ?known }
    GRAPH ?g { ?s ?p ?object }
    FILTER (?known > ?now)
} ;

# A dated fact goes whole.
DELETE { GRAPH ?g { ?fact ?p ?o } }
WHERE {
    <urn:ontoscope:as-of> corr:at ?now .
    GRAPH ?g { ?fact corr:detectedAt ?known ; ?p ?o }
    FILTER (?known > ?now)
} ;

# So does whatever only forgotten facts mentioned, such as a component or a person. Undated graphs are always known.
DELETE { GRAPH ?g { ?thing ?p ?o } }
WHERE {
    GRAPH ?g {
        [] harvest:hour [] .
        { ?thing ops:name [] } UNION { ?thing a users:Person } UNION { ?thing a rca:FailureMode }
        FILTER NOT EXISTS { [] ?mentions ?thing }
        ?thing ?p ?o .
    }
} ;

# And a data centre that only those hosts were part of.
DELETE { GRAPH ?g { ?site ?p ?o } }
WHERE {
    GRAPH ?g {
        [] harvest:hour [] .
        ?site a ops:DataCentre ; ?p ?o .
        FILTER NOT EXISTS { [] ?mentions ?site }
    }
} ;

# A run that is left with no facts would give away that something is to come.
DELETE { GRAPH ?g { ?s ?p ?o } }
WHERE {
    GRAPH ?g {
        [] harvest:hour [] .
        FILTER NOT EXISTS { [] corr:detectedAt [] }
        ?s ?p ?o .
    }
} ;

CLEAR DEFAULT
