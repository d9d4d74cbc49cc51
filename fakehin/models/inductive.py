"""How models that look beyond one hop score articles that training never saw.

Each is scored as if it alone had been added to the training graph. What a training node hears from that graph
is worked out once, and kept in a table with the node types one after another. A new article's message is then
added to it link by link, so two articles that share a node never hear of each other.
"""

import functools
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from fakehin.graph.batch import Batch, Edges
from fakehin.graph.hin import NewsHIN
from fakehin.graph.schema import Schema
from fakehin.plugins import base
from fakehin.text.csr import entry_rows, with_values

Function = TypeVar("Function", bound=Callable[..., Any])
Reader = Callable[[Edges], scipy.sparse.csr_array]

_CACHED_ENTRIES, _GPU_ENTRIES = 2**17, 2**26


class SendOptions(base.Options):
    send: bool = True
    """Whether a new article sends messages to its nodes, as a training article does, or only receives."""


def block_rows(width: int, device: torch.device) -> int:
    """How many rows of a long table to work on at a time. On a CPU, a block fits the cache."""
    return max((_CACHED_ENTRIES if device.type == "cpu" else _GPU_ENTRIES) // width, 1)


def in_blocks(width: int, *of_links: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Tensors with a row for each link, a block at a time, so that nothing is as large as links by width."""
    return zip(*(each.split(block_rows(width, each.device)) for each in of_links), strict=True)


def once(derive: Function) -> Function:
    """Keep each result for as long as the first argument lives, since batches come back every epoch."""
    results: WeakKeyDictionary[Any, dict[tuple[Any, ...], Any]] = WeakKeyDictionary()

    @functools.wraps(derive)
    def cached(owner: Any, *arguments: Any) -> Any:
        known = results.setdefault(owner, {})
        if arguments not in known:
            known[arguments] = derive(owner, *arguments)
        return known[arguments]

    return cast(Function, cached)


@once
def whole(graph: NewsHIN, device: torch.device) -> Batch:
    """A graph as one batch."""
    return graph.batch().to(device)


def table_size(schema: Schema) -> int:
    return sum(schema.sizes[node_type] for node_type in schema.node_types)


@once
def table_rows(batch: Batch, schema: Schema) -> Tensor:
    """For each node of the batch, type after type, its row in a table of the training nodes, or -1."""
    rows, start = [torch.empty(0, dtype=torch.int64, device=batch.device)], 0
    for node_type in schema.node_types:
        known = batch.known[node_type]
        rows.append(torch.where(known >= 0, known + start, -1))
        start += schema.sizes[node_type]
    return torch.cat(rows)


def recall(table: Tensor, rows: Tensor, own: Tensor) -> Tensor:
    """The table's state for each node that training saw, and its `own` for the others."""
    seen = rows >= 0
    return own.to(table.dtype).index_put((seen,), table[rows[seen]])


def weighted(edges: Edges) -> scipy.sparse.csr_array:
    """The links with their strengths in place of ones."""
    links, strengths = edges.to_scipy(), edges.link_values.strengths
    return links if strengths is None else with_values(links, strengths)


def all_links(batch: Batch, read: Reader = weighted) -> scipy.sparse.csr_array:
    """[articles, the batch's nodes], type after type."""
    none = scipy.sparse.csr_array((len(batch), 0), dtype=np.float32)
    return scipy.sparse.hstack([none, *map(read, batch.edges.values())], format="csr")


def node_links(batch: Batch, read: Reader = weighted) -> scipy.sparse.csr_array:
    """[receivers, senders] among the batch's nodes, type after type: all the relations, less self-loops."""
    sizes = {kind: edges.shape[1] for kind, edges in batch.edges.items()}
    starts, size = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False)), sum(sizes.values())
    total = scipy.sparse.csr_array((size, size), dtype=np.float32)
    for (sender, _, receiver), edges in batch.node_edges.items():
        links = read(edges).tocoo()
        known = batch.known[sender].numpy(force=True)
        others = known[links.row] != known[links.col] if sender == receiver else True
        places = links.row + starts[receiver], links.col + starts[sender]
        total += scipy.sparse.csr_array((links.data * others, places), total.shape)
    return total


def in_table(rows: Tensor, size: int) -> scipy.sparse.csr_array:
    """[nodes, size]: a 1 at each node's row of a table, and nothing for a node that has none."""
    columns = rows.numpy(force=True).astype(np.int32)
    seen = np.flatnonzero(columns >= 0).astype(np.int32)
    return scipy.sparse.csr_array((np.ones(len(seen), np.float32), (seen, columns[seen])), (len(rows), size))


def known_links(batch: Batch, schema: Schema) -> scipy.sparse.csr_array:
    """[articles, training nodes]. Links to other nodes are left out."""
    return all_links(batch) @ in_table(table_rows(batch, schema), table_size(schema))


def averaging(links: scipy.sparse.sparray, power: float = 1) -> scipy.sparse.csr_array:
    """Links with each row divided by its sum, or with a `power` of 0.5 by its length."""
    links = scipy.sparse.csr_array(links, dtype=np.float32, copy=True)
    rows = entry_rows(links)
    sums = np.bincount(rows, links.data ** (1 / power))
    links.data /= np.where(sums, sums, 1)[rows] ** power
    return links


def draw_seed() -> int:
    """A seed for another library, from the generator that the trainer seeds."""
    return int(torch.randint(2**31 - 1, ()))
