"""Plans against a catalogue in a folder, without running anything."""

from wheelforge.core.events import Reporter
from wheelforge.request.options import Options
from wheelforge.request.planner import make_plan
from wheelforge.store.store import Store


def plan(catalog, *specs, abi="linux-aarch64", **options):
    chosen = Options(specs=specs, abi=[abi], catalog=[catalog], **options)
    with Store(catalog.parent / "planning-cache") as store:
        return list(make_plan(chosen, store, Reporter()).specs)
