from fakehin.data.records import ARTICLE
from fakehin.featurizers.lexicon import Lexicon
from fakehin.models.baselines.svm import SVM


class LIWC(SVM):
    """A linear SVM on the shares of a lexicon's word categories: your LIWC file's, or Empath's."""

    defaults = {"featurizer": "lexicon"}
    usual_c = 0.001

    @property
    def remark(self) -> str:
        sources = [space.source for space in self.schema.features[ARTICLE] if isinstance(space, Lexicon)]
        return f"Lexicon: {', '.join(sources) or 'none, since another featurizer was chosen'}."
