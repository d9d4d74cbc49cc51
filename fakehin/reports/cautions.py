"""What the terminal and the page both say about trusting a score."""

NO_VERDICT = (
    "A score ranks claims for a person to check. It leans on who said them, and is no verdict on the facts."
)
FEW_ARTICLES = 50
"""With fewer to test on, the 95% interval of an accuracy can span over a quarter of the scale."""
