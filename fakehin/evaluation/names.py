"""The scores' keys, and what the terminal, the tables and the report call them."""

METRICS = ("accuracy", "precision", "recall", "f1")
"""The scores of verdicts. They are logged in training, and compared in benchmarks."""

NAMES = {
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "top_precision": "top-10% precision",
    "calibration_error": "calibration error",
}
