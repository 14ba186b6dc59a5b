"""Access to the machine: worker processes, Ray, file output, caches and model downloads."""
