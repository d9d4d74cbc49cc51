"""The parts of the `transformer` featurizer. None imports `transformers` until it must."""
