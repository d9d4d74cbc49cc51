"""Other names for a node: `Facebook post` for `Facebook posts`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from fakehin.errors import UserError
from fakehin.text.normal_forms import NameKey, name_key


@dataclass(frozen=True)
class Aliases:
    """The name that each alias stands for, by the alias's key."""

    name_key: NameKey = name_key
    names: Mapping[str, str] = field(default_factory=dict)

    def extended(self, listed: Mapping[str, Sequence[str]]) -> "Aliases":
        """Add these aliases, which override the present ones. Chains of aliases are followed."""
        pairs = [(alias, name) for name, aliases in listed.items() for alias in aliases]
        if not pairs:
            return self
        key = self._keys([*listed, *self.names.values(), *(alias for alias, _ in pairs)])
        added: dict[str, str] = {}
        for alias, name in pairs:
            if key[added.setdefault(key[alias], name)] != key[name]:
                raise UserError(
                    f"{alias!r} is an alias of both {added[key[alias]]!r} and {name!r}. Keep one of them."
                )
        names = {alias: name for alias, name in {**self.names, **added}.items() if alias != key[name]}
        for _ in range(len(names).bit_length()):  # each round doubles the steps that have been followed
            names = {alias: names.get(key[name], name) for alias, name in names.items()}
        for name in names.values():
            if key[name] in names:
                raise UserError(f"The aliases of {name!r} lead in a circle. List them all under one name.")
        return Aliases(self.name_key, names)

    def resolve(self, names: pl.Series) -> pl.Series:
        if not self.names:
            return names
        keys = self._keys(names.drop_nulls().unique().to_list())
        meant = {name: self.names[key] for name, key in keys.items() if key in self.names}
        return names.replace(meant) if meant else names

    def _keys(self, names: list[str]) -> dict[str, str]:
        keys = pl.select(self.name_key(pl.lit(pl.Series(names, dtype=pl.String)))).to_series()
        return dict(zip(names, keys, strict=True))
