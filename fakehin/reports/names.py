"""What each score is called, in the terminal and on the page."""

NAMES = {
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "top_precision": "top-10% precision",
    "calibration_error": "calibration error",
}
