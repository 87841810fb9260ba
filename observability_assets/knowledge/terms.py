"""The terms of a text, and their BM25 weights."""

import polars as pl
import Stemmer

from observability_assets.knowledge.glossary import Glossary

# BM25's usual numbers.
K1, B = 1.2, 0.75
# A word of a document's name or title counts as this many in its body.
TITLE_WEIGHT = 5
# Marks a concept's term. No word can hold it.
CONCEPT = "§"
# In the postings, this unit stands for the whole document.
WHOLE = -1
_HAN = r"\p{Han}\p{Hiragana}\p{Katakana}"
_STOP = (
    "a an and are as at be been by for from has have how i in is it its of on or that the this to was we what when with"
)


def terms_of(texts: pl.Series, glossary: Glossary | None = None) -> pl.DataFrame:
    """Columns `row`, `term` and `count`. A name such as StatefulSet counts whole and in its parts."""
    rows = pl.DataFrame({"text": texts.cast(pl.String).str.normalize("NFKC")}).lazy().with_row_index("row")
    words = rows.select("row", word=pl.col("text").str.extract_all(rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_HAN}]]+|[{_HAN}]+"))
    counts = words.explode("word").drop_nulls().group_by("row", "word").len("count").collect()
    found = [counts.join(_meanings(counts["word"].unique()), on="word").select("row", "term", "count")]
    spaced = pl.col("text").str.replace_all(r"([a-z])([A-Z])", "$1 $2")
    if glossary:
        concepts = {CONCEPT + name: pl.col("text").str.count_matches(each) for name, each in glossary.patterns.items()}
        wide = rows.with_columns(spaced).select("row", **concepts)
        found.append(
            wide.unpivot(index="row", variable_name="term", value_name="count").filter(pl.col("count") > 0).collect()
        )
    return pl.concat(found).group_by("row", "term").agg(pl.sum("count"))


def postings(documents: pl.DataFrame, units: pl.DataFrame, glossary: Glossary) -> pl.DataFrame:
    """Each term's BM25 impact on each unit, which is read with its headings, and on each whole document."""
    names = terms_of(documents["name"], glossary).rename({"row": "doc"})
    places = units.select("doc", "unit").with_row_index("row")
    own = terms_of(units["path"] + "\n" + units["text"], glossary).join(places, on="row").drop("row")
    by_unit = pl.concat([own, names.join(places.drop("row"), on="doc")], how="diagonal")
    by_document = pl.concat([own.drop("unit"), names.with_columns(pl.col("count") * TITLE_WEIGHT)], how="diagonal")
    parts = (
        _impacts(by_unit, len(units)),
        _impacts(by_document.with_columns(unit=pl.lit(WHOLE, pl.Int32)), len(documents)),
    )
    return pl.concat(parts).sort("term", "doc", "unit")


def rarity(total: int, holding: pl.Expr) -> pl.Expr:
    return (1 + (total - holding + 0.5) / (holding + 0.5)).log()


def _impacts(counts: pl.DataFrame, total: int) -> pl.DataFrame:
    count = pl.col("count")
    length = count.sum().over("doc", "unit") / (count.sum() / max(total, 1))
    impact = rarity(total, pl.len().over("term")) * count * (K1 + 1) / (count + K1 * (1 - B + B * length))
    summed = counts.group_by("term", "doc", "unit").agg(count.sum().cast(pl.Float64))
    return summed.select("term", "doc", "unit", impact=impact.cast(pl.Float32))


def _meanings(words: pl.Series) -> pl.DataFrame:
    """Each distinct word's terms: its stems, or for Chinese each pair of characters."""
    word = pl.col("word")
    latin, han = (
        pl.DataFrame({"word": words}).filter(word.str.contains(f"^[{_HAN}]") == is_han) for is_han in (False, True)
    )
    split = word.str.replace_all(r"([a-z0-9])([A-Z])", "$1 $2").str.replace_all(r"([A-Z])([A-Z][a-z]{2})", "$1 $2")
    parts = latin.select("word", term=pl.concat_list(word, split.str.split(" ")).list.unique()).explode("term")
    parts = parts.with_columns(pl.col("term").str.to_lowercase().str.slice(0, 40)).filter(
        ~pl.col("term").is_in(_STOP.split())
    )
    stems = pl.Series(Stemmer.Stemmer("english").stemWords(parts["term"].to_list()), dtype=pl.String)
    starts = han.with_columns(at=pl.int_ranges((word.str.len_chars() - 1).clip(1))).explode("at")
    return pl.concat([parts.with_columns(term=stems), starts.select("word", term=word.str.slice(pl.col("at"), 2))])
