"""Which tuned model, if any, a tenant asks."""

from observability_assets.learning.versions import undone
from resources.lake.reader import Reader
from resources.llm.gateway import served_name

DATASET = "tuned_model"


def tuned_model_of(reader: Reader) -> str:
    """Its name at the server, or empty. A version that was undone is not asked, although it may still be served."""
    version, withdrawn = reader.settings.tuned_model, undone(reader, DATASET)
    return served_name(reader.name, version) if version and version not in withdrawn else ""
