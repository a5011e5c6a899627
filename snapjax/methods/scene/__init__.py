"""The default method: described snapshots at six scales, encoded by a network that learns in seconds."""
