"""`fairgain analyze`: games that were played elsewhere."""
