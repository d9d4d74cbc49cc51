from fakehin.graph.batch import Batch, as_matrix
from fakehin.graph.hin import Matrix
from fakehin.models.baselines.shallow import Shallow, side_by_side
from fakehin.models.inductive import averaging, in_table


class Linear(Shallow):
    """Logistic regression on the text and on every linked node: which it is, and its features."""

    featurized = "all"

    def inputs(self, batch: Batch) -> Matrix:
        blocks = [super().inputs(batch)]
        for node_type, edges in batch.edges.items():
            links = averaging(edges.to_scipy(), power=0.5)  # of unit length, like a row of TF-IDF
            blocks.append(links @ in_table(batch.known[node_type], self.schema.sizes[node_type]))
            blocks += [links @ as_matrix(features) for features in batch.features[node_type]]
        return side_by_side(blocks)
