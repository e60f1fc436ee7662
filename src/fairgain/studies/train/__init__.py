"""`fairgain train`: one model for use, on all rows."""
