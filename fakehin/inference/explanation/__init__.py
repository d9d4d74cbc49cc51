"""Why a claim got its score, for any model."""
