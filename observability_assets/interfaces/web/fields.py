from collections.abc import Mapping
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from resources.config.errors import InputError

Fields = TypeVar("Fields", bound=BaseModel)


def checked(model: type[Fields], values: Mapping[str, object]) -> Fields:
    """A query's or a form's values. The error names the first that is wrong."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError("{loc[0]}: {msg}".format(**error.errors()[0])) from None
