"""`fairgain stage`: the study that params.yaml describes, as DVC runs it."""
