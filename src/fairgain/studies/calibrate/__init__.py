"""`fairgain calibrate`: the least noise that meets a target."""
