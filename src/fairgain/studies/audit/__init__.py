"""`fairgain audit`, in the steps that the pipeline's stages also take."""
