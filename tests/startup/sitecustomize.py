"""Runs in each process of the tests. Collecting among torch's million objects slows every start and exit."""

import atexit
import gc

gc.set_threshold(200_000, 20, 100)
atexit.register(gc.freeze)
