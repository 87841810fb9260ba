from observability_assets.datasets.declaration import Asset, Scope
from observability_assets.datasets.formats import Json
from observability_assets.learning.versions import UNDONE, Undoing

ASSETS = [
    Asset(
        UNDONE,
        "Every learnt version that `ontoscope learning` took out of use or put back. It is only ever added to.",
        group="learning",
        scope=Scope.TENANT,
        schema=Json(list[Undoing]),
    )
]
