import scipy.sparse

from fakehin.graph.batch import Batch, Edges, as_matrix
from fakehin.graph.hin import Matrix
from fakehin.models.baselines.shallow import Shallow, side_by_side
from fakehin.models.inductive import averaging, in_table, weighted


class Linear(Shallow):
    """Logistic regression on the text and on every linked node: which it is, and its features."""

    featurized = "all"
    reads = ("links", "weights", "kinds", "times", "numbers", "vectors")

    def inputs(self, batch: Batch) -> Matrix:
        blocks = [super().inputs(batch)]
        for node_type, edges in batch.edges.items():
            links = averaging(weighted(edges), power=0.5)  # of unit length, like a row of TF-IDF
            blocks.append(links @ in_table(batch.known[node_type], self.schema.sizes[node_type]))
            blocks += [links @ as_matrix(features) for features in batch.features[node_type]]
            if edges.attributes is not None:
                blocks.append(_mean_of_rows(edges) @ as_matrix(edges.attributes))
        return side_by_side(blocks)


def _mean_of_rows(edges: Edges) -> scipy.sparse.csr_array:
    """[articles, edges]."""
    return averaging(in_table(edges.articles, edges.shape[0]).T)
