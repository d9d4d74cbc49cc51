"""What datasets, node types, featurizers and models have in common: typed options, and state."""

from pathlib import Path
from typing import Any, ClassVar

from fakehin.config.options import Options as Options

State = dict[str, Any]
"""What a plugin has learned. Each value is a tensor, a numeric numpy array, or anything JSON can hold."""


class Plugin:
    """A class with its options nested in it. The docstring's first line is its summary."""

    api_version: ClassVar[int] = 1
    """The version of the plugin API that the class was written for. The default is always 1."""
    Options: ClassVar[type[Options]] = Options
    options: Any

    def __init__(self, options: Any = None) -> None:
        super().__init__()
        self.options = self.Options() if options is None else options

    @classmethod
    def sample_options(cls, folder: Path) -> dict[str, Any]:
        """Options for the conformance checks, if the defaults will not do. Any files go in `folder`."""
        return {}

    def state(self) -> State:
        """What a checkpoint must hold for `load_state` to restore this plugin."""
        return {}

    def load_state(self, state: State) -> None:
        """Restore what `state` returned, on a fresh instance with the same options."""
