"""`fairgain census`: everyone's risk and gain, and certified bounds for the worst off."""
