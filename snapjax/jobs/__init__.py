"""Files in and files out: what may be replaced, resuming, and the cluster."""
