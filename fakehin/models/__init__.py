"""The built-in models, for plugins to subclass. Each is imported on first use."""

from typing import TYPE_CHECKING

from fakehin.lazy import exports

if TYPE_CHECKING:
    from fakehin.models.albert import AlbertClassifier as AlbertClassifier
    from fakehin.models.baselines.deepwalk import DeepWalk as DeepWalk
    from fakehin.models.baselines.fakedetector import FakeDetector as FakeDetector
    from fakehin.models.baselines.fasttext import FastText as FastText
    from fakehin.models.baselines.gat import GAT as GAT
    from fakehin.models.baselines.gcn import GCN as GCN
    from fakehin.models.baselines.han import HAN as HAN
    from fakehin.models.baselines.line import LINE as LINE
    from fakehin.models.baselines.linear import Linear as Linear
    from fakehin.models.baselines.liwc import LIWC as LIWC
    from fakehin.models.baselines.lp import LabelPropagation as LabelPropagation
    from fakehin.models.baselines.majority import Majority as Majority
    from fakehin.models.baselines.svm import SVM as SVM
    from fakehin.models.baselines.textcnn import TextCNN as TextCNN
    from fakehin.models.hgat import HGAT as HGAT
    from fakehin.models.hgat_no_schema import HGATNoSchema as HGATNoSchema
    from fakehin.models.hgat_plus.model import HGATPlus as HGATPlus
else:
    __getattr__, __dir__, __all__ = exports(__file__)
