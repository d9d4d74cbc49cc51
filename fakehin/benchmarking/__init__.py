"""Many runs on the same folds, and their comparison. `session.run_benchmark` ties the parts together."""
