"""`fakehin serve`: a model behind JSON endpoints and one page. It needs the `serve` extra."""
