"""The default model. `model.py` joins the other parts."""
