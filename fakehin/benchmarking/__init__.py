"""Many runs, shared among processes and kept as they finish.

`grid` and `periods` each make a `Plan`, which `session` carries out. `benchmark` and `backtest` write up
what comes of it.
"""
