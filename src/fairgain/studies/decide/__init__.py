"""`fairgain decide`: who loses money or rights when counts get noise."""
