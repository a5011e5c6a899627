"""The paper's method: DGCNN on snapshots of 1,024 points."""
