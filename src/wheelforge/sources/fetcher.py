"""All that it takes to get a file from outside."""

from __future__ import annotations

from dataclasses import dataclass, field

from wheelforge.plan.indexes import PackageIndexes
from wheelforge.sources.registries import configured_indexes, default_index, python_links
from wheelforge.store.store import Store
from wheelforge.system.http import Network


@dataclass(frozen=True)
class Fetcher:
    store: Store
    network: Network = field(default_factory=Network)
    indexes: PackageIndexes = field(default_factory=PackageIndexes)

    @property
    def index_urls(self) -> list[str]:
        return list(dict.fromkeys(each or default_index() for each in self.configured_index_urls))

    @property
    def configured_index_urls(self) -> list[str]:
        """The main index and the extra ones, with "" for the default one."""
        main, *extra = configured_indexes()
        found = [self.indexes.index or main, *extra, *self.indexes.extra_indexes]
        return [] if self.indexes.no_index else list(dict.fromkeys(found))

    @property
    def find_links(self) -> list[str]:
        return list(dict.fromkeys([*self.indexes.find_links, *python_links()]))
