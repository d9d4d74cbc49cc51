"""The models that HGAT is compared with, one to a file, and the parts that they share."""
